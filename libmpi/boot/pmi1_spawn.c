#include "libmpi/boot/pmi1_spawn.h"

#include <stdio.h>
#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/base/pmi_line.h"

enum { LONGEST_VALUE = PMI_VALUE_SIZE - 1 };

static int check(const char *what, const char *value)
{
    if (strchr(value, '\n') || strlen(value) > LONGEST_VALUE)
        return error_new(ERR_SPAWN,
                         "%s has a line break or more than %d characters, which PMI cannot carry",
                         what, LONGEST_VALUE);
    return 0;
}

static int write_program(FILE *file, const struct boot_program *program, int index, int count,
                         const char *port)
{
    TRY(check("the command", program->command));
    fprintf(file, "mcmd=spawn\nnprocs=%d\nexecname=%s\ntotspawns=%d\nspawnssofar=%d\n",
            program->size, program->command, count, index + 1);
    int arguments = 0;
    for (char *const *next = program->arguments; next && *next; next++)
        arguments++;
    fprintf(file, "argcnt=%d\n", arguments);
    for (int argument = 0; argument < arguments; argument++) {
        TRY(check("an argument", program->arguments[argument]));
        fprintf(file, "arg%d=%s\n", argument + 1, program->arguments[argument]);
    }
    fprintf(file, "preput_num=1\npreput_key_0=" PMI_PARENT_PORT "\npreput_val_0=%s\n", port);

    const char *const hints[][2] = {
        {"wdir", program->folder}, {"path", program->path}, {"host", program->host}};
    fprintf(file, "info_num=%d\n", 1 + (program->path != NULL) + (program->host != NULL));
    for (size_t hint = 0, written = 0; hint < ARRAY_LENGTH(hints); hint++) {
        if (!hints[hint][1])
            continue;
        TRY(check(hints[hint][0], hints[hint][1]));
        fprintf(file, "info_key_%zu=%s\ninfo_val_%zu=%s\n", written, hints[hint][0], written,
                hints[hint][1]);
        written++;
    }
    fputs("endcmd\n", file);
    return 0;
}

int pmi1_spawn_request(const struct boot_program *programs, int count, const char *port,
                       char **text)
{
    size_t length;
    FILE *file = open_memstream(text, &length);
    if (!file)
        return error_no_memory("spawning");
    int error = 0;
    for (int index = 0; index < count && !error; index++)
        error = write_program(file, &programs[index], index, count, port);
    if ((ferror(file) | fclose(file)) && !error)
        error = error_no_memory("spawning");
    if (error)
        free(*text);
    return error;
}
