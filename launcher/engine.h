/* Runs srun or Hydra as a child. Both functions return mpiexec's exit status. */
#ifndef LAUNCHER_ENGINE_H
#define LAUNCHER_ENGINE_H

/* Passes signals on, and ends it at the time limit, if that is not 0, or if mpiexec is killed. */
int engine_run(char **command, int timeout_seconds);

/* Prints the command, quoted for a shell. */
int engine_show(char **command);

#endif
