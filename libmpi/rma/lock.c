/*
 * A waiter raises its flags and then tries again; a releaser frees the word and then reads the
 * flags. All of that is sequentially consistent, so one of the two sees the other.
 */
#include "libmpi/rma/lock.h"

#include "libmpi/rma/origin.h"

static bool take(struct guard *guard, enum lock_type type, int holder)
{
    int32_t seen = atomic_load(&guard->lock);
    while (type == LOCK_SHARED ? seen >= 0 : seen == 0)
        if (atomic_compare_exchange_weak(&guard->lock, &seen,
                                         type == LOCK_SHARED ? seen + 1 : ~holder))
            return true;
    return false;
}

bool lock_try(struct window *window, struct member *target, enum lock_type type, int holder)
{
    if (take(target->guard, type, holder))
        return true;
    atomic_store(&window_self(window)->guard->is_waiting, true);
    atomic_store(&target->guard->has_waiters, true);
    return take(target->guard, type, holder);
}

bool lock_release(struct window *window, struct member *target)
{
    struct guard *guard = target->guard;
    if (atomic_load(&guard->lock) < 0)
        atomic_store(&guard->lock, 0);
    else if (atomic_fetch_sub(&guard->lock, 1) > 1)
        return false;
    if (!atomic_exchange(&guard->has_waiters, false))
        return false;
    for (int rank = 0; rank < window_size(window); rank++) {
        struct member *member = &window->members[rank];
        if (!member->guard || !atomic_exchange(&member->guard->is_waiting, false))
            continue;
        if (member == window_self(window))
            progress_note_activity();
        else
            origin_send_signal(window, member, COMMAND_WAKE);
    }
    return true;
}

static enum operation_kind kind_of(const struct member *target)
{
    return target->lock == LOCK_SHARED ? OPERATION_SHARED_LOCK : OPERATION_EXCLUSIVE_LOCK;
}

void lock_describe_wanted(struct window *window, const struct member *target,
                          struct board_operation place)
{
    /* The target, if it has to grant the lock; otherwise the holder, if there is only one. */
    int needed =
        target->guard ? ~atomic_load(&target->guard->lock) : window_rank_of(window, target);
    place.kind = kind_of(target);
    place.stage = STAGE_UNMATCHED;
    place.tag = needed < 0 ? ANY_TAG : channel_peer(window_channel(window), needed);
    window_describe(window, target, place);
}

void lock_describe_held(struct window *window, const struct member *target)
{
    window_describe(
        window, target,
        (struct board_operation){.kind = kind_of(target), .thread = NO_THREAD, .tag = ANY_TAG});
}
