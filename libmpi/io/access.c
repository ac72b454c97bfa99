/*
 * An access goes through stages, some of which it skips: the ranks tell each other their intents;
 * it learns its offset from the shared pointer; its data move, through aggregators or directly.
 * The one counted collective begins in the application's call, so all ranks begin them in order.
 */
#include "libmpi/io/access.h"

#include <inttypes.h>
#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/coll/coll.h"
#include "libmpi/io/two_phase.h"
#include "libmpi/msg/loan.h"

enum stage { GATHERING, CLAIMING, EXCHANGING, MOVING, LOCKED_OUT, FINISHED };

struct access {
    struct request request;
    struct progress_task task;
    struct list link;  /* in the file's list, until finished */
    struct file *file; /* stays open until then */
    enum access_manner manner;
    enum stage stage;

    struct lent_buffer buffer; /* the application's; only until the call that gave it returns */
    struct loan *loan;         /* of that buffer, if it is read into; may be NULL */
    struct conversion conversion;
    struct flow flow;
    int64_t etypes; /* how far it moves a pointer */

    struct intent *intents; /* by rank */
    struct request *gather;
    struct claim claim;
    int64_t preceding; /* etypes of the lower ranks, in an ordered access */
    struct two_phase *exchange;
};

static struct access *access_of(struct request *request)
{
    return container_of(request, struct access, request);
}

static bool is_collective(enum access_manner manner)
{
    return manner >= FILE_ALL_AT_OFFSET;
}

static bool uses_shared_pointer(enum access_manner manner)
{
    return manner == FILE_AT_SHARED || manner == FILE_ALL_IN_ORDER;
}

static void end_with(struct access *access, int error)
{
    access->request.status.error = error;
    access->stage = FINISHED;
}

static int check_same_call(const struct access *access)
{
    const struct channel *channel = access->request.channel;
    for (int rank = 0; rank < channel->local.size; rank++)
        if (access->intents[rank].call != access->intents[channel->rank].call)
            return error_new(ERR_NOT_SAME,
                             "rank %d of the group of " FILE_NAME
                             " made a different collective call on it",
                             rank, access->file->disk.name);
    return 0;
}

/* Every rank has come, so rank 0 may move the pointer for all. */
static void claim_in_order(struct access *access)
{
    const struct channel *channel = access->request.channel;
    struct claim *claim = &access->claim;
    int64_t total = 0;
    for (int rank = 0; rank < channel->local.size; rank++) {
        if (rank == channel->rank)
            access->preceding = total;
        total += access->intents[rank].size / access->file->view.etype_size;
    }
    if (channel->rank != 0) {
        batch_receive(&claim->batch, TOPIC_ORDERED_OFFSET, 0, &claim->offset, sizeof claim->offset);
        return;
    }
    claim->offset = atomic_fetch_add(access->file->shared.value, total);
    for (int rank = 1; rank < channel->local.size; rank++)
        batch_send(&claim->batch, TOPIC_ORDERED_OFFSET, rank, &claim->offset, sizeof claim->offset);
}

static void after_gathering(struct access *access)
{
    int error = access->gather->status.error;
    request_retire(access->gather);
    if (error || (error = check_same_call(access))) {
        end_with(access, error);
    } else if (access->manner == FILE_ALL_IN_ORDER) {
        claim_in_order(access);
        access->stage = CLAIMING;
    } else {
        access->exchange = two_phase_begin(&access->flow, access->intents,
                                           access->file->aggregators, &access->claim.batch);
        access->stage = access->exchange ? EXCHANGING : MOVING;
    }
}

static void after_claiming(struct access *access)
{
    struct flow *flow = &access->flow;
    int error = view_stretch(flow->view, access->claim.offset + access->preceding,
                             flow->stretch.size, &flow->stretch);
    access->stage = MOVING;
    if (error)
        end_with(access, error);
}

/* Nothing tells this rank when a lock is released, so it has to keep trying. */
static void set_locked_out(struct access *access, bool locked_out)
{
    if (locked_out == (access->stage == LOCKED_OUT))
        return;
    progress_note_activity();
    progress_pollers += locked_out ? 1 : -1;
    access->stage = locked_out ? LOCKED_OUT : MOVING;
}

/* A lock is never held across a wait, so ranks cannot deadlock over locks. */
static bool try_to_move(struct access *access)
{
    struct flow *flow = &access->flow;
    bool locks = access->file->atomic && flow->stretch.size > 0, taken = false;
    int error = locks ? disk_try_lock(flow->disk, flow->stretch.range, flow->is_write, &taken) : 0;
    set_locked_out(access, locks && !error && !taken);
    if (access->stage == LOCKED_OUT)
        return false;
    if (!error)
        error = flow_run(flow);
    int unlock_error = taken ? disk_unlock(flow->disk, flow->stretch.range) : 0;
    end_with(access, error ? error : unlock_error);
    return true;
}

static bool step(struct access *access)
{
    switch (access->stage) {
    case GATHERING:
        if (!access->gather->complete)
            return false;
        after_gathering(access);
        return true;
    case CLAIMING:
        if (!batch_collect(&access->claim.batch))
            return false;
        after_claiming(access);
        return true;
    case EXCHANGING:
        if (!two_phase_is_over(access->exchange))
            return two_phase_advance(access->exchange);
        end_with(access, two_phase_end(access->exchange));
        return true;
    case MOVING:
    case LOCKED_OUT:
        return try_to_move(access);
    default:
        return false;
    }
}

static bool take_steps(struct access *access)
{
    bool happened = false;
    if (access->loan)
        loan_before_writing(access->loan);
    while (step(access)) {
        trace_activity();
        happened = true;
    }
    return happened;
}

static void record(const struct access *access)
{
    const struct flow *flow = &access->flow;
    trace_traffic(SUBJECT_IO, (struct board_event){
                                  .kind = flow->is_write ? EVENT_FILE_WRITE : EVENT_FILE_READ,
                                  .detail = is_collective(access->manner),
                                  .site = access->request.site,
                                  .peer = -1,
                                  .tag = access->file->number,
                                  .size = (uint64_t)flow->moved,
                                  .other = (uint64_t)view_first_byte(flow->view, &flow->stretch)});
}

static void finish(struct access *access)
{
    if (unlikely(settings.trace & SUBJECT_IO))
        record(access);
    struct status *status = &access->request.status;
    list_remove(&access->link);
    batch_discard(&access->claim.batch);
    if (!status->error)
        status->error = conversion_finish(&access->conversion, access->flow.moved, &status->size);
    if (access->loan)
        loan_after_writing(access->loan);
    request_complete(&access->request);
}

static bool advance(struct progress_task *task)
{
    struct access *access = container_of(task, struct access, task);
    bool happened = take_steps(access);
    if (access->stage == FINISHED) {
        progress_remove_task(task);
        finish(access);
        object_release(&access->request.object);
    }
    return happened;
}

static void describe(struct request *request, struct board_operation place)
{
    struct access *access = access_of(request);
    if (access->stage == GATHERING && !access->gather->complete) {
        access->gather->class->describe(access->gather, place);
    } else if (access->stage == CLAIMING) {
        batch_describe(&access->claim.batch, place);
    } else if (access->stage == EXCHANGING) {
        two_phase_describe(access->exchange, place);
    } else {
        /* Whoever holds the lock needs no rank's help to let it go. */
        place.kind = OPERATION_LOCAL;
        place.site = request->site;
        place.peer = -1;
        place.context = request->channel->context;
        place.size = (uint64_t)access->flow.stretch.size;
        trace_snapshot_operation(&place);
    }
}

static void lend(struct request *request, const void *owner)
{
    struct access *access = access_of(request);
    loan_begin(owner, access->buffer, access->buffer.is_written ? &access->loan : NULL);
    /* Aggregators' messages land in the buffer whenever they come. */
    if (access->loan && access->stage == EXCHANGING)
        loan_before_writing(access->loan);
}

static const struct request_class independent_class = {.describe = describe, .lend = lend};
static const struct request_class collective_class = {
    .describe = describe, .lend = lend, .is_collective = true};

static void destroy(struct object *object)
{
    struct access *access = container_of(object, struct access, request.object);
    conversion_discard(&access->conversion);
    object_release(&access->request.channel->object);
    free(access->intents);
    free(access);
}

static int check_permitted(const struct access *access, int64_t offset)
{
    const struct file *file = access->file;
    if (!uses_shared_pointer(access->manner))
        TRY(file_check_seekable(file));
    if (offset < 0)
        return error_new(ERR_ARG, "offset is %" PRId64 ", but must be 0 or more", offset);
    if (access->flow.is_write)
        return file_check_writable(file);
    if (file->mode & MODE_WRITE_ONLY)
        return error_new(ERR_ACCESS, FILE_NAME " was opened with MPI_MODE_WRONLY", file->disk.name);
    return 0;
}

static int check_fits_view(const struct access *access, int64_t size)
{
    const struct view *view = access->flow.view;
    if (size % view->etype_size != 0)
        return error_new(ERR_IO,
                         "the buffer holds %" PRId64 " bytes, but the view of " FILE_NAME
                         " needs whole etypes of %" PRId64,
                         size, access->file->disk.name, view->etype_size);
    if (size > 0 && view->tile->size == 0 && access->flow.is_write)
        return error_new(ERR_IO, "the view of " FILE_NAME " has no room: its filetype is empty",
                         access->file->disk.name);
    return 0;
}

/* Fills in the flow, which stays empty on failure. At the shared pointer only its size is known. */
static int prepare(struct access *access, int64_t offset, struct buffer buffer)
{
    struct file *file = access->file;
    struct flow *flow = &access->flow;
    bool at_pointer = access->manner == FILE_AT_POINTER || access->manner == FILE_ALL_AT_POINTER;
    TRY(check_permitted(access, offset));
    TRY(conversion_start(&access->conversion, file->view.datarep, buffer, flow->is_write,
                         &flow->memory));
    int64_t size = buffer_bytes(flow->memory);
    TRY(check_fits_view(access, size));
    TRY(view_stretch(&file->view, at_pointer ? file->position : offset, size, &flow->stretch));
    access->etypes = flow->stretch.size / file->view.etype_size;
    if (at_pointer)
        file->position += access->etypes;
    return 0;
}

static int announce(struct access *access)
{
    struct file *file = access->file;
    struct channel *channel = file_channel(file);
    const struct stretch *stretch = &access->flow.stretch;
    access->intents = calloc((size_t)channel->local.size, sizeof *access->intents);
    if (!access->intents)
        return error_no_memory("a collective file access");
    access->intents[channel->rank] = (struct intent){
        .range = stretch->range,
        .size = stretch->size,
        .buffer_size = (int32_t)file->hints.buffer_size,
        .aggregator_count = (int32_t)file->hints.aggregator_count,
        .call = 2 * (access->manner == FILE_ALL_IN_ORDER) + access->flow.is_write,
        .goes_alone = file->atomic || !stretch->ascends || !file->hints.collective_buffering};
    access->claim.batch = (struct batch){
        .channel = channel, .site = access->request.site, .serial = file->collective_accesses++};
    access->stage = GATHERING;
    return coll_iallgather(IN_PLACE, 0, type_byte, access->intents, sizeof(struct intent),
                           type_byte, channel, &access->gather);
}

static int launch(struct access *access)
{
    if (is_collective(access->manner)) {
        TRY(announce(access));
    } else if (access->manner == FILE_AT_SHARED) {
        shared_pointer_claim(&access->file->shared, access->etypes, &access->claim);
        access->stage = CLAIMING;
    }
    list_append(&access->file->accesses, &access->link);
    progress_note_activity();
    take_steps(access);
    if (access->stage == FINISHED) {
        finish(access);
        return 0;
    }
    object_hold(&access->request.object);
    access->task = (struct progress_task){.advance = advance};
    progress_add_task(&access->task);
    return 0;
}

int access_start(struct file *file, enum access_direction direction, enum access_manner manner,
                 int64_t offset, const void *base, int64_t count, struct datatype *type,
                 struct request **request)
{
    struct access *access = malloc(sizeof *access);
    if (!access)
        return error_no_memory("a file access");
    *access = (struct access){
        .request = {.class = is_collective(manner) ? &collective_class : &independent_class,
                    .channel = file_channel(file),
                    .active = true,
                    .site = trace_site(),
                    .status = STATUS_EMPTY},
        .file = file,
        .manner = manner,
        .stage = MOVING,
        .buffer = {base, count, type, direction != FILE_WRITE},
        .flow = {.is_write = direction == FILE_WRITE, .disk = &file->disk, .view = &file->view}};
    object_init(&access->request.object, destroy);
    object_hold(&access->request.channel->object);

    /* A rank whose arguments are refused still takes part, with no data, for the others' sake. */
    int refusal = prepare(access, offset, buffer_of(base, count, type));
    int error = !refusal || is_collective(manner) ? launch(access) : 0;
    if (refusal || error) {
        object_release(&access->request.object);
        return refusal ? refusal : error;
    }
    *request = &access->request;
    return 0;
}

static int conclude(struct request *request, struct status *status)
{
    if (!request->complete)
        request_wait(&request, 1, WAIT_FOR_ALL);
    *status = request->status;
    object_release(&request->object);
    return status->error;
}

int access_run(struct file *file, enum access_direction direction, enum access_manner manner,
               int64_t offset, const void *base, int64_t count, struct datatype *type,
               struct status *status)
{
    /* This rank's earlier moves of the shared pointer may still be on their way to rank 0. */
    if (manner == FILE_ALL_IN_ORDER)
        access_drain(file);
    struct request *request;
    TRY(access_start(file, direction, manner, offset, base, count, type, &request));
    return conclude(request, status);
}

int access_begin(struct file *file, enum access_direction direction, enum access_manner manner,
                 int64_t offset, const void *base, int64_t count, struct datatype *type)
{
    if (file->split)
        return error_new(ERR_IO, "a split collective access to " FILE_NAME " has not been ended",
                         file->disk.name);
    TRY(access_start(file, direction, manner, offset, base, count, type, &file->split));
    request_lend(file->split);
    return 0;
}

int access_end(struct file *file, enum access_direction direction, enum access_manner manner,
               struct status *status)
{
    struct request *request = file->split;
    if (!request || access_of(request)->manner != manner ||
        access_of(request)->flow.is_write != (direction == FILE_WRITE))
        return error_new(ERR_IO,
                         "no split collective access of this kind to " FILE_NAME " has been begun",
                         file->disk.name);
    file->split = NULL;
    request_wait(&request, 1, WAIT_FOR_ALL);
    loans_return(request);
    return conclude(request, status);
}

void access_drain(struct file *file)
{
    while (!list_is_empty(&file->accesses)) {
        struct request *request = &container_of(file->accesses.next, struct access, link)->request;
        struct status status;
        object_hold(&request->object);
        conclude(request, &status);
    }
}
