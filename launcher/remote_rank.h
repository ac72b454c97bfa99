/*
 * An engine starts this same program for every rank, with the plan as its arguments, and that turns
 * itself into the rank. So the options mean under every engine what they mean on one host, and no
 * word of the user's meets an engine's own syntax: each travels behind a tag, as in "arg=:".
 */
#ifndef LAUNCHER_REMOTE_RANK_H
#define LAUNCHER_REMOTE_RANK_H

#include "launcher/plan.h"

#define REMOTE_RANK_UNDER_HYDRA "--rank-under-hydra"
#define REMOTE_RANK_UNDER_SRUN "--rank-under-srun"

/* Adds the command for the engine to start; `first_word` is one of the two above. */
void remote_rank_add_command(struct words *command, const struct plan *plan,
                             const char *first_word);

/* Given that command's arguments. Returns only on failure, with an exit status. */
int remote_rank_run(char **words);

#endif
