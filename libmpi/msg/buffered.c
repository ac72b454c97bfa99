/*
 * A message takes a slot of its size plus MPI_BSEND_OVERHEAD, which holds a header too. Slots go
 * round the buffer as in the standard's model, and failing that into any gap.
 */
#include "libmpi/msg/buffered.h"

#include <inttypes.h>
#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/msg/joint.h"
#include "libmpi/msg/progress.h"

struct block {
    struct list link; /* in order of address, unless the buffer is automatic */
    struct request *send;
    uintptr_t start; /* of its slot */
    int64_t size;
    char payload[];
};

_Static_assert(sizeof(struct block) + _Alignof(struct block) <= BUFFERED_SEND_OVERHEAD,
               "a block fits the overhead that applications allow for");

struct send_buffer {
    char *start;
    int64_t size;
    struct list blocks;
    int64_t block_count;
    uintptr_t tail; /* the end of the latest slot */
};

struct send_buffer *process_buffer;

/* All of the rank's buffers together. A message's room is in use until a later call finds it sent.
 */
static struct board_pool *books;
static int automatic_buffers;

static void count_buffer(const struct send_buffer *buffer, int change)
{
    trace_activity();
    if (!books)
        books = trace_add_pool("attached send buffers", "", 1, 0);
    automatic_buffers += buffer->start == BUFFER_AUTOMATIC ? change : 0;
    books->allocated += (uint64_t)(change * buffer->size);
    books->limit = automatic_buffers ? 0 : books->allocated;
}

static void count_block(const struct block *block, int change)
{
    trace_activity();
    trace_pool_use(books, change * (BUFFERED_SEND_OVERHEAD + block->size));
}

static struct block *block_of(struct list *link)
{
    return container_of(link, struct block, link);
}

static void remove_block(struct send_buffer *buffer, struct block *block)
{
    list_remove(&block->link);
    buffer->block_count--;
    count_block(block, -1);
    if (buffer->start == BUFFER_AUTOMATIC)
        free(block);
}

static void reclaim_if_sent(struct send_buffer *buffer, struct block *block)
{
    if (!block->send->complete)
        return;
    object_release(&block->send->object);
    remove_block(buffer, block);
}

static void reclaim(struct send_buffer *buffer)
{
    list_for_each (link, &buffer->blocks)
        reclaim_if_sent(buffer, block_of(link));
}

/* The first gap at or after an address that holds a slot. Sets the block that is to come `next`. */
static struct block *find_gap(struct send_buffer *buffer, uintptr_t from, uintptr_t slot,
                              struct list **next)
{
    for (*next = buffer->blocks.next;; *next = (*next)->next) {
        bool is_last = *next == &buffer->blocks;
        uintptr_t until =
            is_last ? (uintptr_t)buffer->start + (uintptr_t)buffer->size : block_of(*next)->start;
        if (from + slot <= until) {
            struct block *block = (struct block *)round_up(from, _Alignof(struct block));
            block->start = from;
            buffer->tail = from + slot;
            return block;
        }
        if (is_last)
            return NULL;
        uintptr_t end = until + (uintptr_t)block_of(*next)->size + BUFFERED_SEND_OVERHEAD;
        from = end > from ? end : from;
    }
}

/* Returns NULL if there is no room. */
static struct block *find_room(struct send_buffer *buffer, int64_t size, struct list **next)
{
    *next = &buffer->blocks;
    if (buffer->start == BUFFER_AUTOMATIC)
        return malloc(sizeof(struct block) + (size_t)size);
    uintptr_t slot = (uintptr_t)size + BUFFERED_SEND_OVERHEAD;
    struct block *block = buffer->block_count ? find_gap(buffer, buffer->tail, slot, next) : NULL;
    return block ? block : find_gap(buffer, (uintptr_t)buffer->start, slot, next);
}

static int lack_of_room(struct send_buffer *buffer, int64_t size)
{
    if (buffer->start == BUFFER_AUTOMATIC)
        return error_no_memory("a buffered send");
    int64_t used = 0;
    list_for_each (link, &buffer->blocks)
        used += block_of(link)->size + BUFFERED_SEND_OVERHEAD;
    return error_new(ERR_BUFFER,
                     "a message of %" PRId64 " bytes, plus MPI_BSEND_OVERHEAD, does not fit the "
                     "attached buffer of %" PRId64 " bytes, of which %" PRId64 " are in use",
                     size, buffer->size, min64(used, buffer->size));
}

static struct send_buffer *buffer_for(const struct channel *channel)
{
    if (channel->buffer)
        return channel->buffer;
    if (channel->session_buffer && *channel->session_buffer)
        return *channel->session_buffer;
    return process_buffer;
}

int buffered_send(const void *base, int64_t count, struct datatype *type, int destination, int tag,
                  struct channel *channel)
{
    struct send_buffer *buffer = buffer_for(channel);
    if (!buffer)
        return error_new(ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach first");
    int64_t size = count * type->size;
    struct list *next;
    reclaim(buffer);
    struct block *block = find_room(buffer, size, &next);
    if (!block) {
        progress_catch_up();
        reclaim(buffer);
        if (!(block = find_room(buffer, size, &next)))
            return lack_of_room(buffer, size);
    }
    block->size = size;
    list_append(next, &block->link);
    buffer->block_count++;
    count_block(block, 1);
    if (size > 0)
        type_pack(base, count, type, 0, block->payload, size);
    struct request *send = NULL;
    int error = message_isend_packed(block->payload, count, type, destination, tag, channel,
                                     SEND_OWN, &send);
    block->send = send;
    if (error)
        remove_block(buffer, block);
    else
        reclaim_if_sent(buffer, block);
    return error;
}

int buffered_attach(struct send_buffer **place, void *start, int64_t size)
{
    if (*place)
        return error_new(ERR_BUFFER, "a buffer is already attached; detach that one first");
    struct send_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return error_no_memory("attaching a buffer");
    *buffer = (struct send_buffer){start, start == BUFFER_AUTOMATIC ? 0 : size,
                                   LIST_INITIALIZER(buffer->blocks), 0, 0};
    *place = buffer;
    count_buffer(buffer, 1);
    return 0;
}

int buffered_iflush(struct send_buffer **place, struct channel *channel, struct request **request)
{
    struct send_buffer *buffer = *place;
    TRY(joint_new(channel, buffer ? buffer->block_count : 0, request));
    if (buffer)
        list_for_each (link, &buffer->blocks) {
            object_hold(&block_of(link)->send->object);
            joint_add(*request, block_of(link)->send);
        }
    joint_begin(*request);
    return 0;
}

int buffered_flush(struct send_buffer **place)
{
    struct request *flush = NULL;
    TRY(buffered_iflush(place, NULL, &flush));
    request_wait(&flush, 1, WAIT_FOR_ALL);
    object_release(&flush->object);
    if (*place)
        reclaim(*place);
    return 0;
}

int buffered_detach(struct send_buffer **place, void **start, int64_t *size)
{
    /* Taken away first, so that no other thread adds to it during the wait. */
    struct send_buffer *buffer = *place;
    *place = NULL;
    *start = buffer ? buffer->start : NULL;
    *size = buffer ? buffer->size : 0;
    if (!buffer)
        return 0;
    int error = buffered_flush(&buffer);
    if (error) {
        *place = buffer;
        return error;
    }
    count_buffer(buffer, -1);
    free(buffer);
    return 0;
}

int buffered_release(struct send_buffer **place)
{
    void *start;
    int64_t size;
    return buffered_detach(place, &start, &size);
}

void buffered_stop(void)
{
    free(process_buffer);
    process_buffer = NULL;
}
