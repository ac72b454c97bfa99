/* Pinning a rank to processors. */
#ifndef RUNTIME_BINDING_H
#define RUNTIME_BINDING_H

#include <stdbool.h>

/*
 * Binds this process as the settings say; only a setting that makes no sense is an error.
 * `crowded` tells whether the job's ranks on this host outnumber the processors that they have.
 */
int binding_apply(int local_rank, int local_size, bool *crowded);

#endif
