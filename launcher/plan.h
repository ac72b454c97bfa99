/* What the command line asks for, apart from how it will be run. */
#ifndef LAUNCHER_PLAN_H
#define LAUNCHER_PLAN_H

#include <sys/types.h>

#include "launcher/hosts.h"
#include "launcher/words.h"

enum { MOST_SPAWNED_JOBS = 4096 }; /* of one job, at one time */

struct environment {
    enum { INHERIT_UNSAID, INHERIT_ALL, INHERIT_NONE, INHERIT_LISTED } inherit;
    const char *listed;       /* names joined by commas */
    struct words assignments; /* "NAME=value", in the order given */
};

struct program {
    int ranks;                      /* 0 if unsaid, until plan_complete */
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
    int universe_size;   /* 0 if unsaid */
    bool is_spawned;     /* by a job that another mpiexec runs */
    pid_t adopted;       /* rank 0, if that has started mpiexec rather than the reverse; else 0 */
    int timeout_seconds; /* 0 for none */

    struct hosts hosts;         /* none for this host, or for all of Slurm's allocation */
    int ranks_per_host;         /* 0 if unsaid */
    struct words hydra_options; /* passed on as they are */
    bool needs_hydra;           /* for an option that matters even on one host */
    bool only_show;
};

/* Each exits after --help or --version, or after one line about the first mistake. */
void plan_from_command_line(struct plan *plan, char **words);
void plan_from_rsh_command_line(struct plan *plan, char **words);

/* The result is good until the next call. */
struct program *plan_add_program(struct plan *plan);

/* From MPIEXEC_UNIVERSE_SIZE, unless the command line has given it. */
void plan_read_universe_size(struct plan *plan);

/* Adds what the environment says, and settles the number of ranks and where they go. */
void plan_complete(struct plan *plan);

/* The index of the rank's program. */
int plan_application_of(const struct plan *plan, int rank);

#endif
