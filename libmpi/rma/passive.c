/* Lock epochs and flushes. A lock call returns once the lock is held. */
#include <sched.h>

#include "libmpi/base/error.h"
#include "libmpi/base/lock.h"
#include "libmpi/rma/audit.h"
#include "libmpi/rma/epoch.h"
#include "libmpi/rma/history.h"
#include "libmpi/rma/lock.h"
#include "libmpi/rma/origin.h"
#include "libmpi/rma/rdma.h"

enum { CALLS_PER_YIELD = 16 };

/* A program may loop on calls that never wait, until another rank has changed its memory. */
static void let_others_work(bool is_wanted)
{
    static unsigned calls;
    atomic_thread_fence(memory_order_seq_cst);
    progress_poll();
    if (progress_is_crowded && (is_wanted || ++calls % CALLS_PER_YIELD == 0)) {
        library_unlock(library_is_threaded);
        sched_yield();
        library_lock();
    }
}

/* A wait for the lock of a member that is reached directly. */
struct claim {
    struct wait wait;
    struct window *window;
    struct member *target;
    site_id site;
};

static bool is_granted(struct wait *wait)
{
    const struct claim *claim = container_of(wait, struct claim, wait);
    struct member *target = claim->target;
    if (!target->holds_lock &&
        lock_try(claim->window, target, target->lock, window_channel(claim->window)->rank)) {
        progress_note_activity();
        target->holds_lock = true;
    }
    return target->holds_lock;
}

static void describe_claim(struct wait *wait, struct board_operation place)
{
    const struct claim *claim = container_of(wait, struct claim, wait);
    place.site = claim->site;
    lock_describe_wanted(claim->window, claim->target, place);
}

/* A lock that is asked for by a command is held after origin_await. */
static void acquire(struct window *window, struct member *target, enum lock_type type,
                    int assertions)
{
    target->lock = type;
    if (assertions & MODE_NOCHECK)
        return;
    if (!target->guard) {
        origin_send_signal(window, target,
                           type == LOCK_SHARED ? COMMAND_LOCK_SHARED : COMMAND_LOCK_EXCLUSIVE);
        return;
    }
    struct claim claim = {{.is_over = is_granted, .describe = describe_claim, .mode = WAIT_FOR_ALL},
                          window,
                          target,
                          trace_site()};
    progress_wait(&claim.wait);
}

/* Says whether another rank is known to wait for the lock. */
static bool release(struct window *window, struct member *target)
{
    bool was_held = target->holds_lock;
    progress_note_activity();
    target->holds_lock = false;
    target->lock = LOCK_NONE;
    if (target->guard)
        return was_held && lock_release(window, target);
    origin_ask_flush(window, target);
    if (was_held)
        origin_send_signal(window, target, COMMAND_UNLOCK);
    return false;
}

/* `target` is NULL for all. A direct one has only signals outstanding, which need no waiting. */
static int finish(struct window *window, struct member *target, bool is_wanted)
{
    origin_advance(window);
    if (!target || list_is_empty(&target->operations) || target->guard)
        let_others_work(is_wanted);
    if (!target || !target->guard)
        origin_await(window, target);
    audit_return_buffers(window, target);
    return origin_take_error(window, target);
}

static enum window_deed deed_of(const struct member *target)
{
    return target->lock == LOCK_SHARED ? DEED_SHARED_LOCK : DEED_EXCLUSIVE_LOCK;
}

int passive_lock(int type, int rank, int assertions, struct window *window)
{
    if (type != LOCK_SHARED && type != LOCK_EXCLUSIVE)
        return error_new(ERR_LOCKTYPE,
                         "lock_type is %d, but must be MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE",
                         type);
    TRY(epoch_check_assertions(assertions));
    if (rank == RANK_NULL)
        return 0;
    if (window->epoch != EPOCH_LOCK)
        TRY(epoch_check_no_access(window));
    struct member *target = &window->members[rank];
    if (target->lock != LOCK_NONE)
        return epoch_refuse(window, target->lock_site, "rank %d is already locked by this process",
                            rank);
    window->epoch = EPOCH_LOCK;
    window->lock_count++;
    window->last_locked = rank;
    target->lock_site = trace_site();
    acquire(window, target, type, assertions);
    if (!target->guard)
        origin_await(window, target);
    history_open(window, rank, deed_of(target), assertions);
    return 0;
}

int passive_unlock(int rank, struct window *window)
{
    if (rank == RANK_NULL)
        return 0;
    struct member *target = &window->members[rank];
    if (window->epoch != EPOCH_LOCK || target->lock == LOCK_NONE)
        return epoch_refuse(window, epoch_opening_site(window),
                            "rank %d has not been locked by MPI_Win_lock", rank);
    audit_flush(window, target, true);
    rdma_await(window, target);
    window->epoch_site = trace_site();
    if (--window->lock_count == 0)
        window->epoch = EPOCH_NONE;
    enum window_deed deed = deed_of(target);
    int error = finish(window, target, release(window, target));
    history_close(window, rank, deed);
    return error;
}

int passive_lock_all(int assertions, struct window *window)
{
    TRY(epoch_check_assertions(assertions));
    TRY(epoch_check_no_access(window));
    window->epoch = EPOCH_LOCK_ALL;
    window->epoch_site = trace_site();
    for (int rank = 0; rank < window_size(window); rank++)
        acquire(window, &window->members[rank], LOCK_SHARED, assertions);
    origin_await(window, NULL);
    history_open(window, RANK_NULL, DEED_LOCK_ALL, assertions);
    return 0;
}

int passive_unlock_all(struct window *window)
{
    if (window->epoch != EPOCH_LOCK_ALL)
        return epoch_refuse(window, epoch_opening_site(window),
                            "there is no MPI_Win_lock_all to end");
    audit_flush(window, NULL, true);
    rdma_await(window, NULL);
    window->epoch_site = trace_site();
    window->epoch = EPOCH_NONE;
    bool is_wanted = false;
    for (int rank = 0; rank < window_size(window); rank++)
        is_wanted |= release(window, &window->members[rank]);
    int error = finish(window, NULL, is_wanted);
    history_close(window, RANK_NULL, DEED_LOCK_ALL);
    return error;
}

static int flush(struct window *window, int rank, bool at_target)
{
    if (rank == RANK_NULL)
        return 0;
    if (window->epoch != EPOCH_LOCK && window->epoch != EPOCH_LOCK_ALL)
        return epoch_refuse(window, epoch_opening_site(window),
                            "a flush is legal only after MPI_Win_lock or "
                            "MPI_Win_lock_all, and before the unlock");
    struct member *target = rank == RANK_ANY ? NULL : &window->members[rank];
    if (target)
        TRY(epoch_admit(window, target));
    audit_flush(window, target, at_target);
    int end = target ? rank + 1 : window_size(window);
    for (int index = target ? rank : 0; at_target && index < end; index++)
        if (!window->members[index].guard)
            origin_ask_flush(window, &window->members[index]);
    rdma_await(window, target);
    return finish(window, target, false);
}

int passive_flush(int rank, struct window *window)
{
    return flush(window, rank, true);
}

int passive_flush_local(int rank, struct window *window)
{
    return flush(window, rank, false);
}

void passive_sync(struct window *window)
{
    (void)window;
    let_others_work(false);
}

void passive_describe_locks(struct window *window)
{
    for (int rank = 0; rank < window_size(window); rank++)
        if (window->members[rank].holds_lock)
            lock_describe_held(window, &window->members[rank]);
}
