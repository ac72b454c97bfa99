/* What the commands that list one aspect of a job share: --ranks, --json and the heading. */
#ifndef MVDIAG_COMMANDS_INSPECTION_H
#define MVDIAG_COMMANDS_INSPECTION_H

#include "mvdiag/commands/command.h"
#include "mvdiag/model/job.h"

#define RANKS_OPTION "ranks", "LIST", "only these ranks, as in 0,4-7"

/*
 * Loads the job, and leaves in its `logs` only the ranks that --ranks names; `ranks` keeps them
 * all, for looking up peers. Gives NULL, or a sentence saying why it cannot.
 */
const char *inspection_load(const struct invocation *invocation, struct job *job);

/* Gives the exit status. */
int inspection_run(const struct invocation *invocation,
                   text_list (*report)(const struct job *job, int width),
                   void (*print_json)(const struct job *job));

#endif
