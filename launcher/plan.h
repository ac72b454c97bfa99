/* What the command line asks for, apart from where and how it will be run. */
#ifndef LAUNCHER_PLAN_H
#define LAUNCHER_PLAN_H

#include "libmpi/base/compiler.h"

/* The statuses of mpiexec's own making. */
enum {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_TIMEOUT = 124,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128, /* plus its number */
};

struct environment {
    enum { INHERIT_UNSAID, INHERIT_ALL, INHERIT_NONE, INHERIT_LISTED } inherit;
    const char *listed; /* names joined by commas */
    char **assignments; /* "NAME=value", in the order given */
    int assignment_count;
};

struct program {
    int ranks;
    char **arguments;               /* ends with NULL */
    char *folder;                   /* absolute; NULL for mpiexec's own */
    struct environment environment; /* wins over the plan's */
    char *path;                     /* absolute; set by program_find */
};

struct plan {
    struct program *programs;
    int program_count;
    int size; /* ranks in all */
    struct environment environment;
    bool label_lines;
    int timeout_seconds; /* 0 for none */
};

/* Exits after --help or --version, or after one line about the first mistake. */
void plan_from_command_line(struct plan *plan, int count, char **words);

#endif
