/* It advances no other progress task, since those may call the application's functions. */
#include "libmpi/rma/helper_thread.h"

#include <sched.h>
#include <signal.h>

#include "libmpi/base/error.h"
#include "libmpi/base/lock.h"
#include "libmpi/msg/outbox.h"
#include "libmpi/rma/window.h"

static pthread_t thread;
static bool is_running; /* under the library lock */

static void *serve(void *unused)
{
    /* Off the board, since it is in no call and can release nobody who waits for the program. */
    static struct board_thread unlisted;
    trace_thread = &unlisted;
    library_lock();
    while (is_running) {
        uint32_t ticket = net_ticket();
        bool happened = net_poll();
        happened |= outbox_retry();
        happened |= windows_advance();
        if (!happened) {
            net_sleep(ticket, SECOND);
            continue;
        }
        library_unlock(true);
        sched_yield();
        library_lock();
    }
    library_unlock(true);
    return unused;
}

int helper_thread_start(void)
{
    if (!settings.async_progress)
        return 0;
    library_is_threaded = is_running = true;
    /* The application's signals are for its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&thread, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause) {
        is_running = false;
        return error_new(ERR_OTHER, "cannot start the thread that MV2_ASYNC_PROGRESS asks for: %s",
                         strerror(cause));
    }
    pthread_setname_np(thread, LIBRARY_THREAD_PREFIX "progress");
    return 0;
}

void helper_thread_stop(void)
{
    if (!is_running)
        return;
    is_running = false;
    net_wake();
    library_unlock(true);
    pthread_join(thread, NULL);
    library_lock();
}
