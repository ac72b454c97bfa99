#include "mvdiag/view/csv.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_negative_number(const char *cell)
{
    char *end;
    return strtod(cell, &end) < 0 && !*end && !cell[strspn(cell, "0123456789.e+-")];
}

/* Spreadsheets may trim a cell before they look at it. */
static bool opens_formula(const char *cell)
{
    cell += strspn(cell, " ");
    return *cell && strchr("=+-@", *cell);
}

static void print_cell(FILE *stream, const char *cell)
{
    bool quoted = strpbrk(cell, "\",;") != NULL;
    if (quoted)
        putc('"', stream);
    if (opens_formula(cell) && !is_negative_number(cell))
        putc('\'', stream);
    for (; *cell; cell++) {
        putc(*cell, stream);
        if (*cell == '"')
            putc('"', stream);
    }
    if (quoted)
        putc('"', stream);
}

void csv_print_row(FILE *stream, const char *const *cells, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (index)
            putc(',', stream);
        if (cells[index])
            print_cell(stream, cells[index]);
    }
    putc('\n', stream);
}
