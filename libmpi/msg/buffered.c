/* Messages lie in the buffer behind a small block header each, placed first-fit. */
#include "libmpi/msg/buffered.h"

#include <inttypes.h>

#include "libmpi/base/error.h"
#include "libmpi/msg/progress.h"

struct block {
    struct list link; /* in order of address */
    struct request *send;
    int64_t size;
    char payload[];
};

_Static_assert(sizeof(struct block) + _Alignof(struct block) <= BUFFERED_SEND_OVERHEAD,
               "a block fits the overhead that applications allow for");

static struct {
    bool is_attached;
    char *start;
    int64_t size;
    struct list blocks;
} buffer = {.blocks = LIST_INITIALIZER(buffer.blocks)};

static struct block *block_of(struct list *link)
{
    return container_of(link, struct block, link);
}

static void reclaim(void)
{
    list_for_each (link, &buffer.blocks)
        if (block_of(link)->send->complete) {
            object_release(&block_of(link)->send->object);
            list_remove(link);
        }
}

/* Returns a block that is linked in, or NULL. */
static struct block *place(int64_t size)
{
    uintptr_t free_from = (uintptr_t)buffer.start;
    for (struct list *next = buffer.blocks.next;; next = next->next) {
        bool is_last = next == &buffer.blocks;
        uintptr_t free_until = is_last ? (uintptr_t)(buffer.start + buffer.size) : (uintptr_t)next;
        uintptr_t address = round_up(free_from, _Alignof(struct block));
        if (address + sizeof(struct block) + (uintptr_t)size <= free_until) {
            struct block *block = (struct block *)address;
            block->size = size;
            list_append(next, &block->link);
            return block;
        }
        if (is_last)
            return NULL;
        free_from = (uintptr_t)(block_of(next)->payload + block_of(next)->size);
    }
}

static int lack_of_room(int64_t size)
{
    int64_t used = 0;
    list_for_each (link, &buffer.blocks)
        used += block_of(link)->size + BUFFERED_SEND_OVERHEAD;
    return error_new(ERR_BUFFER,
                     "a message of %" PRId64 " bytes, plus MPI_BSEND_OVERHEAD, does not fit the "
                     "attached buffer of %" PRId64 " bytes, of which %" PRId64 " are in use",
                     size, buffer.size, min64(used, buffer.size));
}

int buffered_send(const void *base, int64_t count, struct datatype *type, int destination, int tag,
                  struct channel *channel)
{
    if (!buffer.is_attached)
        return error_new(ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach first");
    int64_t size = count * type->size;
    reclaim();
    struct block *block = place(size);
    if (!block) {
        progress_catch_up();
        reclaim();
        if (!(block = place(size)))
            return lack_of_room(size);
    }
    if (size > 0)
        type_pack(base, count, type, 0, block->payload, size);
    int error = message_isend(block->payload, size, type_byte, destination, tag, channel,
                              SEND_STANDARD, &block->send);
    if (error)
        list_remove(&block->link);
    return error;
}

int message_attach_buffer(void *start, int64_t size)
{
    if (buffer.is_attached)
        return error_new(ERR_BUFFER, "a buffer is already attached; call MPI_Buffer_detach first");
    buffer.is_attached = true;
    buffer.start = start;
    buffer.size = size;
    return 0;
}

int message_detach_buffer(void **start, int64_t *size)
{
    for (reclaim(); !list_is_empty(&buffer.blocks); reclaim()) {
        /* Another thread may reclaim the block during the wait. */
        struct request *send = block_of(buffer.blocks.next)->send;
        object_hold(&send->object);
        request_wait(&send, 1, WAIT_FOR_ALL);
        object_release(&send->object);
    }
    *start = buffer.start;
    *size = buffer.size;
    buffered_stop();
    return 0;
}

void buffered_stop(void)
{
    buffer.is_attached = false;
    buffer.start = NULL;
    buffer.size = 0;
    list_init(&buffer.blocks);
}
