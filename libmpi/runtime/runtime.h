/* The life of the library in one process. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include <pthread.h>
#include <stdatomic.h>

#include "libmpi/base/compiler.h"
#include "libmpi/base/constants.h"

enum runtime_state { RUNTIME_UNSTARTED, RUNTIME_RUNNING, RUNTIME_FINALIZED };

struct runtime {
    _Atomic int state; /* enum runtime_state */
    enum thread_level thread_level;
    pthread_t main_thread;
};

extern INTERNAL struct runtime runtime;

/*
 * Starts everything, at the thread level asked for. The board does not exist until part of the
 * way through, so this enters and leaves the call on it itself.
 */
int runtime_start(enum thread_level level, const char *call, void *return_address);

/* Waits for every rank, delivers what is still queued, and completes the log. */
int runtime_finish(void);

/* Logs `reason`, which it does not print, and ends the whole job. Safe in any state. */
_Noreturn void runtime_abort(int status, const char *reason);

#endif
