/* The optional thread that serves windows while the application is outside MPI. */
#ifndef RMA_HELPER_THREAD_H
#define RMA_HELPER_THREAD_H

/* If MV2_ASYNC_PROGRESS asks for it. The last step of start-up: calls take the lock from then on.
 */
int helper_thread_start(void);
/* The caller is inside a call, and so holds the lock. */
void helper_thread_stop(void);

#endif
