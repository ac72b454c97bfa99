/* Gives a job on several hosts to an engine: srun inside a Slurm allocation, and else Hydra. */
#ifndef LAUNCHER_HAND_OVER_H
#define LAUNCHER_HAND_OVER_H

#include "launcher/plan.h"

bool hand_over_is_needed(const struct plan *plan);

/* Returns mpiexec's exit status. */
int hand_over(const struct plan *plan);

#endif
