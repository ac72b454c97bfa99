/* Turns each collective's arguments into a call (algorithms.h), and runs its schedule. */
#include "libmpi/coll/coll.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/base/settings.h"
#include "libmpi/coll/selection.h"

int coll_start(void)
{
    return selection_force(settings.coll_algorithm);
}

void coll_finish(void)
{
    schedule_free_spares();
}

/*
 * MPI asks for equal amounts at both ends, but programs often give these calls the room that they
 * have instead. It does no harm, as each block goes straight to its own place.
 */
static bool accepts_short(enum collective collective)
{
    return collective == COLLECTIVE_GATHERV || collective == COLLECTIVE_SCATTERV ||
           collective == COLLECTIVE_ALLTOALLV || collective == COLLECTIVE_ALLTOALLW;
}

static int plan(const struct collective_call *call, struct channel *channel,
                struct schedule **schedule)
{
    algorithm_builder *build;
    TRY(selection_choose(call, channel, &build));
    *schedule = schedule_new(channel, call->op, call->root);
    if (!*schedule)
        return error_no_memory("a collective");
    (*schedule)->accepts_short = accepts_short(call->collective);
    (*schedule)->purpose = call->purpose;
    build(*schedule, call);
    schedule_seal(*schedule);
    return 0;
}

static int run(const struct collective_call *call, struct channel *channel)
{
    struct schedule *schedule;
    TRY(plan(call, channel, &schedule));
    schedule_start(schedule);
    struct request *request = &schedule->request;
    if (!request->complete)
        request_wait(&request, 1, WAIT_FOR_ALL);
    int error = request->status.error;
    request_retire(request);
    return error;
}

static struct collective_call call_of(enum collective collective, int root,
                                      const struct channel *channel)
{
    return (struct collective_call){.purpose = (int)collective,
                                    .collective = collective,
                                    .rank = channel->rank,
                                    .size = channel->local.size,
                                    .root = root};
}

/* This rank's own buffer, which in place is its block among all the ranks'. */
static struct buffer own_buffer(struct collective_call *call, struct buffer given,
                                const struct blocks *all)
{
    call->in_place = given.base == IN_PLACE;
    return call->in_place ? blocks_at(all, call->rank) : given;
}

/* The bytes in all the equal blocks of a rooted call, of which only the root sees more than one. */
static int64_t rooted_bytes(const struct collective_call *call, struct buffer own,
                            const struct blocks *all)
{
    return call->size * buffer_bytes(call->rank == call->root ? blocks_at(all, 0) : own);
}

int coll_barrier(struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_BARRIER, NO_ROOT, channel);
    return run(&call, channel);
}

int coll_final_barrier(struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_BARRIER, NO_ROOT, channel);
    call.purpose = PURPOSE_FINALIZE;
    return run(&call, channel);
}

int coll_bcast(void *base, int64_t count, struct datatype *type, int root, struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_BCAST, root, channel);
    call.output = buffer_of(base, count, type);
    call.bytes = buffer_bytes(call.output);
    return run(&call, channel);
}

int coll_gather(const void *send_base, int64_t send_count, struct datatype *send_type,
                void *receive_base, int64_t receive_count, struct datatype *receive_type, int root,
                struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_GATHER, root, channel);
    call.outputs = equal_blocks(receive_base, receive_count, receive_type);
    call.input = own_buffer(&call, buffer_of(send_base, send_count, send_type), &call.outputs);
    call.bytes = rooted_bytes(&call, call.input, &call.outputs);
    return run(&call, channel);
}

int coll_gatherv(const void *send_base, int64_t send_count, struct datatype *send_type,
                 void *receive_base, const int64_t *receive_counts, const int64_t *displacements,
                 struct datatype *receive_type, int root, struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_GATHERV, root, channel);
    call.outputs = varying_blocks(receive_base, receive_counts, displacements, receive_type);
    call.input = own_buffer(&call, buffer_of(send_base, send_count, send_type), &call.outputs);
    return run(&call, channel);
}

int coll_scatter(const void *send_base, int64_t send_count, struct datatype *send_type,
                 void *receive_base, int64_t receive_count, struct datatype *receive_type, int root,
                 struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_SCATTER, root, channel);
    call.inputs = equal_blocks(send_base, send_count, send_type);
    call.output =
        own_buffer(&call, buffer_of(receive_base, receive_count, receive_type), &call.inputs);
    call.bytes = rooted_bytes(&call, call.output, &call.inputs);
    return run(&call, channel);
}

int coll_scatterv(const void *send_base, const int64_t *send_counts, const int64_t *displacements,
                  struct datatype *send_type, void *receive_base, int64_t receive_count,
                  struct datatype *receive_type, int root, struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_SCATTERV, root, channel);
    call.inputs = varying_blocks(send_base, send_counts, displacements, send_type);
    call.output =
        own_buffer(&call, buffer_of(receive_base, receive_count, receive_type), &call.inputs);
    return run(&call, channel);
}

int coll_allgather(const void *send_base, int64_t send_count, struct datatype *send_type,
                   void *receive_base, int64_t receive_count, struct datatype *receive_type,
                   struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_ALLGATHER, NO_ROOT, channel);
    call.outputs = equal_blocks(receive_base, receive_count, receive_type);
    call.input = own_buffer(&call, buffer_of(send_base, send_count, send_type), &call.outputs);
    call.bytes = call.size * receive_count * receive_type->size;
    return run(&call, channel);
}

int coll_allgatherv(const void *send_base, int64_t send_count, struct datatype *send_type,
                    void *receive_base, const int64_t *receive_counts, const int64_t *displacements,
                    struct datatype *receive_type, struct channel *channel)
{
    struct collective_call call = call_of(COLLECTIVE_ALLGATHERV, NO_ROOT, channel);
    call.outputs = varying_blocks(receive_base, receive_counts, displacements, receive_type);
    call.input = own_buffer(&call, buffer_of(send_base, send_count, send_type), &call.outputs);
    for (int rank = 0; rank < call.size; rank++)
        call.bytes += receive_counts[rank] * receive_type->size;
    return run(&call, channel);
}

static int run_all_to_all(enum collective collective, struct blocks inputs, struct blocks outputs,
                          struct channel *channel)
{
    struct collective_call call = call_of(collective, NO_ROOT, channel);
    call.in_place = inputs.base == IN_PLACE;
    call.inputs = call.in_place ? outputs : inputs;
    call.outputs = outputs;
    if (collective == COLLECTIVE_ALLTOALL)
        call.bytes = call.size * call.inputs.count * call.inputs.type->size;
    return run(&call, channel);
}

int coll_alltoall(const void *send_base, int64_t send_count, struct datatype *send_type,
                  void *receive_base, int64_t receive_count, struct datatype *receive_type,
                  struct channel *channel)
{
    return run_all_to_all(COLLECTIVE_ALLTOALL, equal_blocks(send_base, send_count, send_type),
                          equal_blocks(receive_base, receive_count, receive_type), channel);
}

int coll_alltoallv(const void *send_base, const int64_t *send_counts,
                   const int64_t *send_displacements, struct datatype *send_type,
                   void *receive_base, const int64_t *receive_counts,
                   const int64_t *receive_displacements, struct datatype *receive_type,
                   struct channel *channel)
{
    return run_all_to_all(
        COLLECTIVE_ALLTOALLV, varying_blocks(send_base, send_counts, send_displacements, send_type),
        varying_blocks(receive_base, receive_counts, receive_displacements, receive_type), channel);
}

int coll_alltoallw(const void *send_base, const int64_t *send_counts,
                   const int64_t *send_displacements, struct datatype *const *send_types,
                   void *receive_base, const int64_t *receive_counts,
                   const int64_t *receive_displacements, struct datatype *const *receive_types,
                   struct channel *channel)
{
    return run_all_to_all(
        COLLECTIVE_ALLTOALLW, typed_blocks(send_base, send_counts, send_displacements, send_types),
        typed_blocks(receive_base, receive_counts, receive_displacements, receive_types), channel);
}

static struct collective_call reduction_of(enum collective collective, const void *send_base,
                                           void *receive_base, int64_t count, struct datatype *type,
                                           struct op *op, int root, const struct channel *channel)
{
    struct collective_call call = call_of(collective, root, channel);
    call.op = op;
    call.in_place = send_base == IN_PLACE;
    call.input = buffer_of(call.in_place ? receive_base : send_base, count, type);
    call.output = buffer_of(receive_base, count, type);
    call.bytes = buffer_bytes(call.input);
    return call;
}

int coll_reduce(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                struct op *op, int root, struct channel *channel)
{
    struct collective_call call =
        reduction_of(COLLECTIVE_REDUCE, send_base, receive_base, count, type, op, root, channel);
    return run(&call, channel);
}

int coll_allreduce(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                   struct op *op, struct channel *channel)
{
    struct collective_call call = reduction_of(COLLECTIVE_ALLREDUCE, send_base, receive_base, count,
                                               type, op, NO_ROOT, channel);
    return run(&call, channel);
}

int coll_reduce_scatter(const void *send_base, void *receive_base, const int64_t *receive_counts,
                        struct datatype *type, struct op *op, struct channel *channel)
{
    enum { ON_STACK = 64 };
    int size = channel->local.size;
    int64_t few[ON_STACK];
    int64_t *displacements = size <= ON_STACK ? few : calloc(size, sizeof *displacements);
    if (!displacements)
        return error_no_memory("the blocks of a reduce-scatter");
    int64_t total = 0;
    for (int rank = 0; rank < size; rank++) {
        displacements[rank] = total;
        total += receive_counts[rank];
    }

    struct collective_call call = reduction_of(COLLECTIVE_REDUCE_SCATTER, send_base, receive_base,
                                               total, type, op, NO_ROOT, channel);
    call.inputs = varying_blocks(call.input.base, receive_counts, displacements, type);
    call.output.count = receive_counts[call.rank];
    int error = run(&call, channel);
    if (displacements != few)
        free(displacements);
    return error;
}

int coll_reduce_scatter_block(const void *send_base, void *receive_base, int64_t receive_count,
                              struct datatype *type, struct op *op, struct channel *channel)
{
    struct collective_call call =
        reduction_of(COLLECTIVE_REDUCE_SCATTER_BLOCK, send_base, receive_base,
                     receive_count * channel->local.size, type, op, NO_ROOT, channel);
    call.inputs = equal_blocks(call.input.base, receive_count, type);
    call.output.count = receive_count;
    return run(&call, channel);
}

int coll_scan(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
              struct op *op, struct channel *channel)
{
    struct collective_call call =
        reduction_of(COLLECTIVE_SCAN, send_base, receive_base, count, type, op, NO_ROOT, channel);
    return run(&call, channel);
}

int coll_exscan(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                struct op *op, struct channel *channel)
{
    struct collective_call call =
        reduction_of(COLLECTIVE_EXSCAN, send_base, receive_base, count, type, op, NO_ROOT, channel);
    return run(&call, channel);
}

static int begin(const struct collective_call *call, struct channel *channel,
                 struct request **request)
{
    struct schedule *schedule;
    TRY(plan(call, channel, &schedule));
    schedule_start(schedule);
    *request = &schedule->request;
    return 0;
}

int coll_ibarrier(struct channel *channel, struct request **request)
{
    struct collective_call call = call_of(COLLECTIVE_BARRIER, NO_ROOT, channel);
    return begin(&call, channel, request);
}

int coll_ibcast(void *base, int64_t count, struct datatype *type, int root, struct channel *channel,
                struct request **request)
{
    struct collective_call call = call_of(COLLECTIVE_BCAST, root, channel);
    call.output = buffer_of(base, count, type);
    call.bytes = buffer_bytes(call.output);
    return begin(&call, channel, request);
}

int coll_iallgather(const void *send_base, int64_t send_count, struct datatype *send_type,
                    void *receive_base, int64_t receive_count, struct datatype *receive_type,
                    struct channel *channel, struct request **request)
{
    struct collective_call call = call_of(COLLECTIVE_ALLGATHER, NO_ROOT, channel);
    call.outputs = equal_blocks(receive_base, receive_count, receive_type);
    call.input = own_buffer(&call, buffer_of(send_base, send_count, send_type), &call.outputs);
    call.bytes = call.size * receive_count * receive_type->size;
    return begin(&call, channel, request);
}

int coll_iallreduce(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                    struct op *op, struct channel *channel, struct request **request)
{
    struct collective_call call = reduction_of(COLLECTIVE_ALLREDUCE, send_base, receive_base, count,
                                               type, op, NO_ROOT, channel);
    return begin(&call, channel, request);
}
