/* What the environment tells of the launcher, apart from how to talk to it. */
#ifndef BOOT_LAUNCHERS_H
#define BOOT_LAUNCHERS_H

#include "libmpi/base/compiler.h"

/* Whether the launcher's variables were meant for an ancestor, which became that rank. */
bool launcher_started_an_ancestor(void);
/* Makes that true for this process's descendants, until another launcher comes between. */
void launcher_claim_variables(void);

/* How many processes the launcher started: 0 if there is no sign of one, and 2 for "several". */
int launcher_process_count(void);

/* The error that names the launcher, this library and the fix. */
int launcher_refuse(const char *reason);

/* Mixes into boot.launch what tells this start of a Slurm step from another of the same number. */
void launcher_note_slurm_step(void);
void launcher_note(const char *fact);

#endif
