/* CSV as in RFC 4180, with lines that end in a newline alone. */
#ifndef MVDIAG_VIEW_CSV_H
#define MVDIAG_VIEW_CSV_H

#include <stddef.h>
#include <stdio.h>

/*
 * Cells are text that has been made safe, or NULL for an empty one. One that a spreadsheet would
 * take for a formula gets an apostrophe in front; negative numbers stay numbers.
 */
void csv_print_row(FILE *stream, const char *const *cells, size_t count);

#endif
