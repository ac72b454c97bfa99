/*
 * Learning from the kernel that the pages behind some addresses have been taken away. Callers hold
 * the library lock.
 */
#ifndef NET_VERBS_MAPPING_WATCH_H
#define NET_VERBS_MAPPING_WATCH_H

#include "libmpi/base/compiler.h"

/* Whole pages; `end` is not included. */
struct span {
    uintptr_t start, end;
};

/* Returns 0, or the errno with which the system refused. The rest needs it to have succeeded. */
int mapping_watch_start(void);
void mapping_watch_stop(void);

/* Whether, from now on, changes to the span will be reported. */
bool mapping_watch_add(struct span span);

/* Reports the changes that have been heard of since the last call, and perhaps more than those. */
void mapping_watch_collect(void (*changed)(struct span span));

/* Whether a collection after this call will have every change made before it. A system call. */
bool mapping_watch_is_settled(void);

#endif
