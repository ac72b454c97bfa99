/*
 * The checks of collectives that the function table cannot state: buffers made of blocks,
 * MPI_IN_PLACE away from the root, and one buffer given for both sending and receiving.
 */
#include "libmpi/api/collectives.h"

#include "libmpi/api/arguments.h"
#include "libmpi/coll/buffer.h"

static int check_not_in_place(const char *label, const void *base, int root)
{
    if (base != IN_PLACE)
        return 0;
    return error_new(ERR_BUFFER, "%s is MPI_IN_PLACE, which only the root, rank %d, may use", label,
                     root);
}

/*
 * Refuses only data that begins at the same byte. Equal bases alone prove nothing: both may be
 * MPI_BOTTOM, or their datatypes may interleave.
 */
static int check_apart(struct buffer one, struct buffer other)
{
    if (buffer_bytes(one) == 0 || buffer_bytes(other) == 0)
        return 0;
    const void *first = type_first_byte(one.base, one.type);
    if (first != type_first_byte(other.base, other.type))
        return 0;
    return error_new(ERR_BUFFER,
                     "sendbuf and recvbuf both have data at %p, but must not overlap; to use one "
                     "buffer, pass MPI_IN_PLACE",
                     first);
}

static int check_operands_apart(const void *send_base, const void *receive_base, int64_t count,
                                struct datatype *type)
{
    if (send_base == IN_PLACE)
        return 0;
    return check_apart(buffer_of(send_base, count, type), buffer_of(receive_base, count, type));
}

/* The table has checked equal blocks. */
static int check_blocks(const char *label, const struct blocks *blocks, int size)
{
    for (int rank = 0; blocks->counts && rank < size; rank++) {
        struct buffer block = blocks_at(blocks, rank);
        /* Displacements in bytes from MPI_BOTTOM are addresses. */
        const void *base = blocks->types && !blocks->base ? block.base : blocks->base;
        TRY(check_buffer(label, base, block.count, block.type));
    }
    return 0;
}

/* For a rank with a buffer of its own, which may be in place, and a block for every rank. */
static int check_own_and_all(struct buffer own, const char *label, struct blocks all,
                             const struct channel *channel)
{
    TRY(check_blocks(label, &all, channel->remote.size));
    if (own.base == IN_PLACE)
        return 0;
    TRY(check_apart(own, blocks_at(&all, 0)));
    return channel->is_inter ? 0 : check_apart(own, blocks_at(&all, channel->rank));
}

static int check_exchange(struct blocks send, struct blocks receive, const struct channel *channel)
{
    TRY(check_blocks("recvbuf", &receive, channel->remote.size));
    if (send.base == IN_PLACE)
        return 0;
    TRY(check_blocks("sendbuf", &send, channel->remote.size));
    int distinct_blocks = send.counts ? channel->remote.size : 1;
    for (int rank = 0; rank < distinct_blocks; rank++)
        TRY(check_apart(blocks_at(&send, rank), blocks_at(&receive, rank)));
    return 0;
}

static int check_reduce_scatter(const void *send_base, int64_t total, const void *receive_base,
                                int64_t count, struct datatype *type)
{
    if (send_base == IN_PLACE)
        return check_buffer("recvbuf", receive_base, total, type);
    TRY(check_buffer("sendbuf", send_base, total, type));
    TRY(check_buffer("recvbuf", receive_base, count, type));
    return check_operands_apart(send_base, receive_base, count, type);
}

int checked_gather(const void *send_base, int64_t send_count, struct datatype *send_type,
                   void *receive_base, int64_t receive_count, struct datatype *receive_type,
                   int root, struct channel *channel)
{
    if (is_root(root, channel))
        TRY(check_own_and_all(buffer_of(send_base, send_count, send_type), "recvbuf",
                              equal_blocks(receive_base, receive_count, receive_type), channel));
    else
        TRY(check_not_in_place("sendbuf", send_base, root));
    return coll_gather(send_base, send_count, send_type, receive_base, receive_count, receive_type,
                       root, channel);
}

int checked_gatherv(const void *send_base, int64_t send_count, struct datatype *send_type,
                    void *receive_base, const int64_t *receive_counts, const int64_t *displacements,
                    struct datatype *receive_type, int root, struct channel *channel)
{
    if (is_root(root, channel))
        TRY(check_own_and_all(
            buffer_of(send_base, send_count, send_type), "recvbuf",
            varying_blocks(receive_base, receive_counts, displacements, receive_type), channel));
    else
        TRY(check_not_in_place("sendbuf", send_base, root));
    return coll_gatherv(send_base, send_count, send_type, receive_base, receive_counts,
                        displacements, receive_type, root, channel);
}

int checked_scatter(const void *send_base, int64_t send_count, struct datatype *send_type,
                    void *receive_base, int64_t receive_count, struct datatype *receive_type,
                    int root, struct channel *channel)
{
    if (is_root(root, channel))
        TRY(check_own_and_all(buffer_of(receive_base, receive_count, receive_type), "sendbuf",
                              equal_blocks(send_base, send_count, send_type), channel));
    else
        TRY(check_not_in_place("recvbuf", receive_base, root));
    return coll_scatter(send_base, send_count, send_type, receive_base, receive_count, receive_type,
                        root, channel);
}

int checked_scatterv(const void *send_base, const int64_t *send_counts,
                     const int64_t *displacements, struct datatype *send_type, void *receive_base,
                     int64_t receive_count, struct datatype *receive_type, int root,
                     struct channel *channel)
{
    if (is_root(root, channel))
        TRY(check_own_and_all(buffer_of(receive_base, receive_count, receive_type), "sendbuf",
                              varying_blocks(send_base, send_counts, displacements, send_type),
                              channel));
    else
        TRY(check_not_in_place("recvbuf", receive_base, root));
    return coll_scatterv(send_base, send_counts, displacements, send_type, receive_base,
                         receive_count, receive_type, root, channel);
}

int checked_allgather(const void *send_base, int64_t send_count, struct datatype *send_type,
                      void *receive_base, int64_t receive_count, struct datatype *receive_type,
                      struct channel *channel)
{
    TRY(check_own_and_all(buffer_of(send_base, send_count, send_type), "recvbuf",
                          equal_blocks(receive_base, receive_count, receive_type), channel));
    return coll_allgather(send_base, send_count, send_type, receive_base, receive_count,
                          receive_type, channel);
}

int checked_allgatherv(const void *send_base, int64_t send_count, struct datatype *send_type,
                       void *receive_base, const int64_t *receive_counts,
                       const int64_t *displacements, struct datatype *receive_type,
                       struct channel *channel)
{
    TRY(check_own_and_all(buffer_of(send_base, send_count, send_type), "recvbuf",
                          varying_blocks(receive_base, receive_counts, displacements, receive_type),
                          channel));
    return coll_allgatherv(send_base, send_count, send_type, receive_base, receive_counts,
                           displacements, receive_type, channel);
}

int checked_alltoall(const void *send_base, int64_t send_count, struct datatype *send_type,
                     void *receive_base, int64_t receive_count, struct datatype *receive_type,
                     struct channel *channel)
{
    TRY(check_exchange(equal_blocks(send_base, send_count, send_type),
                       equal_blocks(receive_base, receive_count, receive_type), channel));
    return coll_alltoall(send_base, send_count, send_type, receive_base, receive_count,
                         receive_type, channel);
}

int checked_alltoallv(const void *send_base, const int64_t *send_counts,
                      const int64_t *send_displacements, struct datatype *send_type,
                      void *receive_base, const int64_t *receive_counts,
                      const int64_t *receive_displacements, struct datatype *receive_type,
                      struct channel *channel)
{
    TRY(check_exchange(
        varying_blocks(send_base, send_counts, send_displacements, send_type),
        varying_blocks(receive_base, receive_counts, receive_displacements, receive_type),
        channel));
    return coll_alltoallv(send_base, send_counts, send_displacements, send_type, receive_base,
                          receive_counts, receive_displacements, receive_type, channel);
}

int checked_alltoallw(const void *send_base, const int64_t *send_counts,
                      const int64_t *send_displacements, struct datatype *const *send_types,
                      void *receive_base, const int64_t *receive_counts,
                      const int64_t *receive_displacements, struct datatype *const *receive_types,
                      struct channel *channel)
{
    TRY(check_exchange(
        typed_blocks(send_base, send_counts, send_displacements, send_types),
        typed_blocks(receive_base, receive_counts, receive_displacements, receive_types), channel));
    return coll_alltoallw(send_base, send_counts, send_displacements, send_types, receive_base,
                          receive_counts, receive_displacements, receive_types, channel);
}

int checked_reduce(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                   struct op *op, int root, struct channel *channel)
{
    if (is_root(root, channel))
        TRY(check_operands_apart(send_base, receive_base, count, type));
    else
        TRY(check_not_in_place("sendbuf", send_base, root));
    return coll_reduce(send_base, receive_base, count, type, op, root, channel);
}

int checked_allreduce(const void *send_base, void *receive_base, int64_t count,
                      struct datatype *type, struct op *op, struct channel *channel)
{
    TRY(check_operands_apart(send_base, receive_base, count, type));
    return coll_allreduce(send_base, receive_base, count, type, op, channel);
}

int checked_reduce_scatter(const void *send_base, void *receive_base, const int64_t *receive_counts,
                           struct datatype *type, struct op *op, struct channel *channel)
{
    int64_t total = 0;
    for (int rank = 0; rank < channel->local.size; rank++)
        total += receive_counts[rank];
    TRY(check_reduce_scatter(send_base, total, receive_base, receive_counts[channel->rank], type));
    return coll_reduce_scatter(send_base, receive_base, receive_counts, type, op, channel);
}

int checked_reduce_scatter_block(const void *send_base, void *receive_base, int64_t receive_count,
                                 struct datatype *type, struct op *op, struct channel *channel)
{
    TRY(check_reduce_scatter(send_base, receive_count * channel->local.size, receive_base,
                             receive_count, type));
    return coll_reduce_scatter_block(send_base, receive_base, receive_count, type, op, channel);
}

int checked_scan(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                 struct op *op, struct channel *channel)
{
    TRY(check_operands_apart(send_base, receive_base, count, type));
    return coll_scan(send_base, receive_base, count, type, op, channel);
}

int checked_exscan(const void *send_base, void *receive_base, int64_t count, struct datatype *type,
                   struct op *op, struct channel *channel)
{
    /* Rank 0 gets no result. */
    if (channel->rank > 0 || send_base == IN_PLACE)
        TRY(check_buffer("recvbuf", receive_base, count, type));
    TRY(check_operands_apart(send_base, receive_base, count, type));
    return coll_exscan(send_base, receive_base, count, type, op, channel);
}
