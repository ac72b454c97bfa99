/* The text of PMI-1's request to spawn: for each program a block of lines, each NAME=VALUE. */
#ifndef BOOT_PMI1_SPAWN_H
#define BOOT_PMI1_SPAWN_H

#include "libmpi/boot/boot.h"

/* The caller frees the text. */
int pmi1_spawn_request(const struct boot_program *programs, int count, const char *port,
                       char **text);

#endif
