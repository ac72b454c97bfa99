/* From a program as the user named it to a running rank. */
#ifndef LAUNCHER_PROGRAM_H
#define LAUNCHER_PROGRAM_H

#include "launcher/plan.h"

/*
 * Sets program->path and returns 0, or says why not and returns an exit status. A bare name is
 * sought in the ranks' PATH; then any name from the ranks' folder, and last from mpiexec's.
 */
int program_find(const struct plan *plan, struct program *program);

/* The same in silence, trying `first_folders` first unless that is NULL. Returns 0 or an errno. */
int program_search(const struct plan *plan, struct program *program, const char *first_folders);

struct place {
    int rank, local_rank, local_size;
    int pmi_socket;      /* -1 under an engine, whose variables then stay */
    const char *mapping; /* NULL unless the engine's PMI_process_mapping would be wrong */
};

/* Gives this process the variables that the options give the program. False if memory ran out. */
bool program_take_environment(const struct plan *plan, const struct program *program,
                              bool is_under_engine);

/* Turns this process into a rank. Returns only on failure, with errno set. */
void program_execute(const struct plan *plan, const struct program *program,
                     const struct place *place);

#endif
