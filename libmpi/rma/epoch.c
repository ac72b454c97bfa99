/* Which calls an epoch allows. */
#include "libmpi/rma/epoch.h"

#include "libmpi/base/error.h"

int epoch_check_assertions(int assertions)
{
    if (assertions & ~(MODE_NOCHECK | MODE_NOSTORE | MODE_NOPUT | MODE_NOPRECEDE | MODE_NOSUCCEED))
        return error_new(ERR_ASSERT, "assert is %d, but must be 0 or a sum of MPI_MODE_NO values",
                         assertions);
    return 0;
}

int epoch_check_no_access(const struct window *window)
{
    static const char *const unfinished[] = {
        [EPOCH_FENCE] = "operations since the last MPI_Win_fence need another to complete them",
        [EPOCH_START] = "MPI_Win_start has had no MPI_Win_complete",
        [EPOCH_LOCK] = "MPI_Win_lock has had no MPI_Win_unlock",
        [EPOCH_LOCK_ALL] = "MPI_Win_lock_all has had no MPI_Win_unlock_all",
    };
    if (!unfinished[window->epoch])
        return 0;
    return error_new(ERR_RMA_SYNC, "an access epoch is still open: %s", unfinished[window->epoch]);
}

int epoch_check_closed(const struct window *window)
{
    if (window->is_posted)
        return error_new(ERR_RMA_SYNC,
                         "an exposure epoch is still open: MPI_Win_post has had no MPI_Win_wait");
    return epoch_check_no_access(window);
}

int epoch_admit(struct window *window, const struct member *target)
{
    int rank = window_rank_of(window, target);
    if (window->epoch == EPOCH_NONE)
        return error_new(ERR_RMA_SYNC, "no access epoch is open: call MPI_Win_fence, MPI_Win_start "
                                       "or MPI_Win_lock first");
    if (window->epoch == EPOCH_START && !target->is_started)
        return error_new(ERR_RMA_SYNC, "rank %d is not in the group given to MPI_Win_start", rank);
    if (window->epoch == EPOCH_LOCK && target->lock == LOCK_NONE)
        return error_new(ERR_RMA_SYNC, "rank %d has not been locked by MPI_Win_lock", rank);
    if (window->epoch == EPOCH_FENCE_UNUSED)
        window->epoch = EPOCH_FENCE;
    return 0;
}
