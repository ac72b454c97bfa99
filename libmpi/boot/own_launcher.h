/* A program that no launcher has started gets an mpiexec when it first spawns or uses a name. */
#ifndef BOOT_OWN_LAUNCHER_H
#define BOOT_OWN_LAUNCHER_H

#include "libmpi/base/error.h"

/* Gives a socket on which it serves PMI-1. It ends after that is closed, and its jobs are over. */
int own_launcher_start(int class, int *socket);

#endif
