/* A target's operations are retired in order, as it serves them. */
#include "libmpi/rma/origin.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/msg/message.h"
#include "libmpi/rma/layout.h"
#include "libmpi/rma/lock.h"

enum { PART_REPLY, PART_COMMAND, PART_DATA, PART_COUNT };

struct operation {
    struct request request;
    struct list link;
    struct member *target;
    uint64_t number;
    struct request *parts[PART_COUNT]; /* NULL if there is none, or it was over at once */
    char acknowledgement;
    struct command command; /* the rest of its message follows */
};

static void destroy(struct object *object)
{
    struct operation *operation = container_of(object, struct operation, request.object);
    object_release(&operation->request.channel->object);
    free(operation);
}

static struct window *window_of(const struct operation *operation)
{
    return container_of(operation->request.channel, struct window, comm.channel);
}

static bool is_lock(enum command_kind kind)
{
    return kind == COMMAND_LOCK_SHARED || kind == COMMAND_LOCK_EXCLUSIVE;
}

static void describe(struct request *request, struct board_operation place)
{
    struct operation *operation = container_of(request, struct operation, request);
    struct window *window = window_of(operation);
    place.site = request->site;
    if (is_lock(operation->command.kind)) {
        lock_describe_wanted(window, operation->target, place);
        return;
    }
    place.kind = OPERATION_ACCESS;
    place.stage = STAGE_TRANSFERRING;
    place.tag = ANY_TAG;
    place.size = (uint64_t)operation->command.size;
    window_describe(window, operation->target, place);
}

static const struct request_class operation_class = {.describe = describe};

static struct operation *new_operation(struct window *window, struct member *target,
                                       struct command command, int64_t extra)
{
    struct operation *operation = malloc(sizeof *operation + (size_t)extra);
    if (!operation)
        return NULL;
    *operation = (struct operation){.request = {.class = &operation_class,
                                                .channel = window_channel(window),
                                                .active = true,
                                                .site = trace_site(),
                                                .status = STATUS_EMPTY},
                                    .target = target,
                                    .command = command};
    object_init(&operation->request.object, destroy);
    object_hold(&window_channel(window)->object);
    return operation;
}

static int refusal_by(const struct window *window, const struct member *target)
{
    return error_new(ERR_RMA_RANGE,
                     "an operation on rank %d was not done, as it reaches memory that is not "
                     "attached to the window there",
                     window_rank_of(window, target));
}

/* Completes the operation and lets it go, if all its messages are done. */
static bool retire(struct operation *operation)
{
    for (int part = 0; part < PART_COUNT; part++)
        if (request_is_pending(operation->parts[part]))
            return false;
    const struct request *reply = operation->parts[PART_REPLY];
    if (reply && reply->status.size == 0) {
        operation->target->was_refused = true;
        operation->request.status.error = refusal_by(window_of(operation), operation->target);
    }
    if (is_lock(operation->command.kind))
        operation->target->holds_lock = true;
    for (int part = 0; part < PART_COUNT; part++)
        if (operation->parts[part])
            request_retire(operation->parts[part]);
    list_remove(&operation->link);
    request_complete(&operation->request);
    object_release(&operation->request.object);
    return true;
}

/* Half a command cannot be taken back, so here a lack of memory is fatal. */
static void launch(struct operation *operation, int64_t extra, struct data data, struct data reply)
{
    struct window *window = window_of(operation);
    struct channel *channel = window_channel(window);
    struct member *target = operation->target;
    struct request **parts = operation->parts;
    int rank = window_rank_of(window, target), error = 0;
    if (data_size(reply) > 0)
        error = message_ireceive(reply.base, reply.count, reply.type, rank, TAG_REPLY, channel,
                                 &parts[PART_REPLY]);
    else
        target->needs_flush = true;
    if (!error)
        error = message_service_send(&operation->command, (int64_t)sizeof(struct command) + extra,
                                     type_byte, rank, TAG_COMMAND, channel, &parts[PART_COMMAND]);
    if (!error && data_size(data) > 0)
        error = message_service_send(data.base, data.count, data.type, rank, TAG_DATA, channel,
                                     &parts[PART_DATA]);
    if (error)
        error_fatal("cannot send a one-sided operation: %s", error_text(error));

    operation->number = ++window->issued;
    list_append(&target->operations, &operation->link);
    if (!retire(operation) && list_is_empty(&target->busy_link))
        list_append(&window->busy_targets, &target->busy_link);
}

int origin_send_access(struct window *window, struct member *target, const struct access *access,
                       struct request **request)
{
    struct layout layout;
    TRY(layout_flatten(access->target.count, access->target.type, &layout));
    struct command command = {
        .kind = access->kind,
        .how = access->how,
        .offset = (int64_t)((uintptr_t)access->target.base + (uintptr_t)layout.displacement),
        .size = data_size(access->target),
        .segment_count = layout.count,
        .data_size = data_size(access->source)};
    int64_t layout_size = layout.count * (int64_t)sizeof(struct segment);
    int64_t inline_size = command.data_size <= INLINE_LIMIT ? command.data_size : 0;
    struct operation *operation = new_operation(window, target, command, layout_size + inline_size);
    if (operation)
        copy_bytes(operation + 1, layout.segments, (size_t)layout_size);
    free(layout.segments);
    if (!operation)
        return error_no_memory("a one-sided operation");

    struct data source = access->source;
    type_pack(source.base, source.count, source.type, 0, (char *)(operation + 1) + layout_size,
              inline_size);
    if (request) {
        object_hold(&operation->request.object);
        *request = &operation->request;
    }
    launch(operation, layout_size + inline_size, inline_size ? data_of_bytes(NULL, 0) : source,
           access->result);
    return 0;
}

void origin_send_signal(struct window *window, struct member *target, enum command_kind kind)
{
    struct operation *operation = new_operation(window, target, (struct command){.kind = kind}, 0);
    if (!operation)
        error_fatal("out of memory for synchronising a window");
    bool has_reply = kind <= COMMAND_UNLOCK;
    if (has_reply)
        target->needs_flush = false;
    launch(operation, 0, data_of_bytes(NULL, 0),
           data_of_bytes(&operation->acknowledgement, has_reply));
}

void origin_ask_flush(struct window *window, struct member *target)
{
    struct member *end = target ? target + 1 : window->members + window_size(window);
    for (struct member *member = target ? target : window->members; member < end; member++)
        if (member->needs_flush)
            origin_send_signal(window, member, COMMAND_FLUSH);
}

int origin_complete_request(struct window *window, struct request **request)
{
    struct operation *operation = new_operation(window, NULL, (struct command){0}, 0);
    if (!operation)
        return error_no_memory("a request");
    operation->request.complete = true;
    *request = &operation->request;
    return 0;
}

static struct operation *oldest_of(const struct member *target)
{
    const struct list *operations = &target->operations;
    return list_is_empty(operations) ? NULL
                                     : container_of(operations->next, struct operation, link);
}

bool origin_advance(struct window *window)
{
    bool happened = false;
    list_for_each (link, &window->busy_targets) {
        struct member *target = container_of(link, struct member, busy_link);
        list_for_each (item, &target->operations) {
            if (!retire(container_of(item, struct operation, link)))
                break;
            happened = true;
        }
        if (list_is_empty(&target->operations))
            list_remove(link);
    }
    return happened;
}

/* Other threads may go on sending, so the wait ends at a number. */
struct completion {
    struct wait wait;
    struct window *window;
    const struct member *target;
    uint64_t last;
};

static bool is_behind(const struct completion *completion, const struct member *target)
{
    const struct operation *oldest = oldest_of(target);
    return oldest && oldest->number <= completion->last;
}

static bool is_complete(struct wait *wait)
{
    const struct completion *completion = container_of(wait, struct completion, wait);
    if (completion->target)
        return !is_behind(completion, completion->target);
    list_for_each (link, &completion->window->busy_targets)
        if (is_behind(completion, container_of(link, struct member, busy_link)))
            return false;
    return true;
}

static void describe_outstanding(struct wait *wait, struct board_operation place)
{
    const struct completion *completion = container_of(wait, struct completion, wait);
    list_for_each (link, &completion->window->busy_targets) {
        struct member *target = container_of(link, struct member, busy_link);
        if (completion->target && completion->target != target)
            continue;
        list_for_each (item, &target->operations) {
            struct operation *operation = container_of(item, struct operation, link);
            if (operation->number <= completion->last)
                describe(&operation->request, place);
        }
    }
}

void origin_await(struct window *window, struct member *target)
{
    struct completion completion = {
        {.is_over = is_complete, .describe = describe_outstanding, .mode = WAIT_FOR_ALL},
        window,
        target,
        window->issued};
    progress_wait(&completion.wait);
}

int origin_take_error(struct window *window, struct member *target)
{
    if (window->flavor != FLAVOR_DYNAMIC)
        return 0;
    struct member *end = target ? target + 1 : window->members + window_size(window);
    int error = 0;
    for (struct member *member = target ? target : window->members; member < end; member++) {
        if (member->was_refused && !error)
            error = refusal_by(window, member);
        member->was_refused = false;
    }
    return error;
}
