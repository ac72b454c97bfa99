/*
 * The library lock. Under MPI_THREAD_MULTIPLE a thread holds it for the whole of an MPI call,
 * except while it waits or calls back; at lower levels no call that communicates takes it. So the
 * core is written as if single-threaded, but anything may have changed after a wait.
 */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <pthread.h>

#include "libmpi/base/compiler.h"

extern INTERNAL bool library_is_threaded;
extern INTERNAL pthread_mutex_t library_mutex;

/* Returns whether the lock was taken, for library_unlock: a call may change the thread level. */
static inline bool library_lock(void)
{
    if (likely(!library_is_threaded))
        return false;
    pthread_mutex_lock(&library_mutex);
    return true;
}

static inline void library_unlock(bool taken)
{
    if (unlikely(taken))
        pthread_mutex_unlock(&library_mutex);
}

#endif
