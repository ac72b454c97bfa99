/*
 * The life of the library in one process. It is started once, by MPI_Init or the first session,
 * and the ranks meet for a last time once. MPI_Finalize stops it unless the process has ever had a
 * session; then another may follow, so it is stopped as the process exits.
 *
 * A process that has opened no network keeps its shared memory and its queues when it stops, since
 * that needs nothing of other ranks or the launcher. So a first session can start it again.
 */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include <pthread.h>
#include <stdatomic.h>

#include "libmpi/base/compiler.h"
#include "libmpi/base/constants.h"

enum runtime_state { RUNTIME_UNSTARTED, RUNTIME_RUNNING, RUNTIME_FINALIZED };

struct runtime {
    _Atomic int state; /* enum runtime_state, of the library */
    _Atomic int world; /* the same, of the world model alone, as are the next two */
    enum thread_level thread_level;
    pthread_t main_thread;
};

extern INTERNAL struct runtime runtime;

/*
 * Each starts the library if need be, which waits for every rank. The board does not exist until
 * part of the way through, so they enter and leave the call on it themselves. A session is always
 * at THREAD_MULTIPLE, since threads with a session each need the lock whatever they ask for.
 */
int runtime_open_world(enum thread_level level, const char *call, void *return_address);
int runtime_open_session(const char *call, void *return_address);

/* Stopping waits for every rank, delivers what is still queued, and completes the log. */
int runtime_close_world(const char *call, void *return_address);
void runtime_close_session(const char *call, void *return_address);

/* Logs `reason`, which it does not print, and ends the whole job. Safe in any state. */
_Noreturn void runtime_abort(int status, const char *reason);

#endif
