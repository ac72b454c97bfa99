#include "libmpi/io/shared_pointer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libmpi/base/error.h"
#include "libmpi/coll/coll.h"

/* Where the others find rank 0's memory. A process id alone may be that of another namespace. */
struct address {
    int64_t process, descriptor;
    uint64_t device, inode;
};

static struct address create_memory(void)
{
    struct stat facts = {0};
    int descriptor = memfd_create("mvdiag-file-pointer", MFD_CLOEXEC);
    if (descriptor >= 0 &&
        (ftruncate(descriptor, sizeof(int64_t)) < 0 || fstat(descriptor, &facts) < 0)) {
        close(descriptor);
        descriptor = -1;
    }
    return (struct address){getpid(), descriptor, facts.st_dev, facts.st_ino};
}

static void *map_memory(const struct address *address)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)address->process, (int)address->descriptor);
    struct stat facts;
    if (stat(path, &facts) < 0 || facts.st_dev != address->device || facts.st_ino != address->inode)
        return MAP_FAILED;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return MAP_FAILED;
    void *memory = mmap(NULL, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return memory;
}

/* Maps the pointer at every rank, or at none. */
static int share_memory(struct shared_pointer *pointer)
{
    struct channel *channel = pointer->channel;
    struct address address = channel->rank == 0 ? create_memory() : (struct address){0};
    int error = coll_bcast(&address, sizeof address, type_byte, 0, channel);
    void *memory = error ? MAP_FAILED : map_memory(&address);
    int64_t all_have_it = memory != MAP_FAILED;
    if (!error)
        error = coll_allreduce(IN_PLACE, &all_have_it, 1, type_int64, op_min, channel);
    if (channel->rank == 0 && address.descriptor >= 0)
        close((int)address.descriptor);
    pointer->is_mapped = !error && all_have_it;
    if (pointer->is_mapped)
        pointer->value = memory;
    else if (memory != MAP_FAILED)
        munmap(memory, sizeof(int64_t));
    return error;
}

static void await_question(struct shared_pointer *pointer)
{
    batch_receive(&pointer->batch, TOPIC_POINTER_QUESTION, RANK_ANY, &pointer->message,
                  sizeof pointer->message);
}

static bool serve(struct progress_task *task)
{
    struct shared_pointer *pointer = container_of(task, struct shared_pointer, task);
    bool happened = false;
    while (batch_collect(&pointer->batch)) {
        happened = true;
        pointer->is_answering = !pointer->is_answering;
        if (!pointer->is_answering) {
            await_question(pointer);
            continue;
        }
        pointer->message = atomic_fetch_add(pointer->value, pointer->message);
        batch_send(&pointer->batch, TOPIC_POINTER_ANSWER, pointer->batch.last_source,
                   &pointer->message, sizeof pointer->message);
    }
    return happened;
}

int shared_pointer_open(struct shared_pointer *pointer, struct channel *channel, bool one_host,
                        int64_t offset)
{
    bool alone = channel->local.size == 1;
    pointer->channel = channel;
    if (!alone && one_host && settings.use_shared_mem)
        TRY(share_memory(pointer));
    if (channel->rank != 0)
        return 0;
    if (!pointer->is_mapped)
        pointer->value = &pointer->kept;
    atomic_store(pointer->value, offset);

    pointer->is_served = !alone && !pointer->is_mapped;
    if (pointer->is_served) {
        pointer->batch = (struct batch){.channel = channel, .site = trace_site()};
        pointer->task = (struct progress_task){.advance = serve};
        await_question(pointer);
        progress_add_task(&pointer->task);
    }
    return 0;
}

void shared_pointer_close(struct shared_pointer *pointer)
{
    if (pointer->is_mapped)
        munmap((void *)pointer->value, sizeof(int64_t));
    if (pointer->is_served) {
        progress_remove_task(&pointer->task);
        batch_discard(&pointer->batch);
    }
    *pointer = (struct shared_pointer){0};
}

void shared_pointer_claim(struct shared_pointer *pointer, int64_t amount, struct claim *claim)
{
    if (pointer->value) {
        claim->offset = atomic_fetch_add(pointer->value, amount);
        return;
    }
    claim->amount = amount;
    claim->batch = (struct batch){.channel = pointer->channel, .site = trace_site()};
    batch_receive(&claim->batch, TOPIC_POINTER_ANSWER, 0, &claim->offset, sizeof claim->offset);
    batch_send(&claim->batch, TOPIC_POINTER_QUESTION, 0, &claim->amount, sizeof claim->amount);
}

struct claim_wait {
    struct wait wait;
    struct claim claim;
};

static bool is_answered(struct wait *wait)
{
    return batch_collect(&container_of(wait, struct claim_wait, wait)->claim.batch);
}

static void describe_claim(struct wait *wait, struct board_operation place)
{
    batch_describe(&container_of(wait, struct claim_wait, wait)->claim.batch, place);
}

int64_t shared_pointer_get(struct shared_pointer *pointer)
{
    struct claim_wait waiting = {.wait = {is_answered, describe_claim, WAIT_FOR_ALL}};
    shared_pointer_claim(pointer, 0, &waiting.claim);
    progress_wait(&waiting.wait);
    batch_discard(&waiting.claim.batch);
    return waiting.claim.offset;
}
