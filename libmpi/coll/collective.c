/* Makes the schedule of a collective, and runs it as its form asks. */
#include "libmpi/coll/collective.h"

#include "libmpi/base/error.h"
#include "libmpi/coll/build.h"
#include "libmpi/coll/coll.h"

/*
 * MPI asks for equal amounts at both ends, but programs often give these calls the room that they
 * have instead. It does no harm, as each block goes straight to its own place.
 */
static bool accepts_short(const struct collective_arguments *arguments)
{
    enum collective collective = arguments->collective;
    return collective == COLLECTIVE_GATHERV || collective == COLLECTIVE_SCATTERV ||
           collective == COLLECTIVE_ALLTOALLV || collective == COLLECTIVE_ALLTOALLW ||
           arguments->neighbours;
}

/*
 * An intercommunicator's are set apart because its local channel, which carries their inner phases,
 * numbers collectives of its own. It has no neighbourhood collectives to confuse them with.
 */
static int purpose_of(const struct collective_arguments *arguments, const struct channel *channel,
                      enum form_kind form)
{
    _Static_assert(2 * FORM_COUNT * COLLECTIVE_COUNT <= PURPOSE_FINALIZE, "purposes fit in a tag");
    bool is_apart = channel->is_inter || arguments->neighbours;
    return (is_apart * FORM_COUNT + (int)form) * COLLECTIVE_COUNT + (int)arguments->collective;
}

static int plan(const struct collective_arguments *arguments, struct channel *channel, int purpose,
                struct schedule **schedule)
{
    *schedule = schedule_new(channel, arguments->op, arguments->root);
    if (!*schedule)
        return error_no_memory("a collective");
    (*schedule)->accepts_short = accepts_short(arguments);
    (*schedule)->purpose = purpose;
    if (arguments->neighbours)
        build_among_neighbours(*schedule, arguments);
    else if (channel->is_inter)
        build_between_groups(*schedule, arguments);
    else
        build_within_group(*schedule, arguments);
    schedule_seal(*schedule);
    return 0;
}

static int run(struct schedule *schedule)
{
    schedule->is_blocking = true;
    schedule_start(schedule);
    struct request *request = &schedule->request;
    if (!request->complete)
        request_wait(&request, 1, WAIT_FOR_ALL);
    int error = request->status.error;
    request_retire(request);
    return error;
}

int coll_perform(const struct collective_arguments *arguments, struct channel *channel,
                 struct form form)
{
    struct schedule *schedule;
    TRY(plan(arguments, channel, purpose_of(arguments, channel, form.kind), &schedule));
    if (form.kind == FORM_BLOCKING)
        return run(schedule);
    schedule->is_blocking = false;
    if (form.kind == FORM_NONBLOCKING)
        schedule_start(schedule);
    else
        schedule_make_persistent(schedule);
    *form.request = &schedule->request;
    return 0;
}

int coll_final_barrier(struct channel *channel)
{
    struct collective_arguments barrier = {COLLECTIVE_BARRIER, .root = NO_ROOT};
    struct schedule *schedule;
    TRY(plan(&barrier, channel, PURPOSE_FINALIZE, &schedule));
    return run(schedule);
}
