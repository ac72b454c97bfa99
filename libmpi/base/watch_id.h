/* The value of MV2_WATCH_ID, by which a watcher tells its own jobs from others in their folder. */
#ifndef BASE_WATCH_ID_H
#define BASE_WATCH_ID_H

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "libmpi/base/clock.h"

enum { WATCH_ID_SIZE = 32 };

/* Hosts that share a folder may have the same process id, but not in the same nanosecond. */
static inline void watch_id_new(char id[WATCH_ID_SIZE])
{
    snprintf(id, WATCH_ID_SIZE, "%d-%" PRIx64, (int)getpid(), (uint64_t)clock_read(CLOCK_REALTIME));
}

#endif
