/*
 * An operation is a bundle of commands. A target's are retired in order, as it serves them, and
 * only its newest may still be open to more commands.
 */
#include "libmpi/rma/origin.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/rma/lock.h"

struct operation {
    struct request request; /* of its last command */
    struct list link;
    struct member *target;
    uint64_t number;
    uint64_t accesses; /* of its target, up to its own last */
    bool takes_lock;
    struct bundle bundle;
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

static void describe(struct request *request, struct board_operation place)
{
    struct operation *operation = container_of(request, struct operation, request);
    struct window *window = window_of(operation);
    const struct bundle *bundle = &operation->bundle;
    const struct member *target = operation->target;
    place.kind = OPERATION_ACCESS;
    place.stage = STAGE_TRANSFERRING;
    place.tag = ANY_TAG;
    for (struct command *command = bundle_first(bundle); command < bundle_end(bundle);
         command = command_next(command)) {
        place.site = command->site;
        place.size = (uint64_t)command->size;
        place.sequence = command_is_lock(command) ? 0 : target->accesses - target->acknowledged;
        if (command_is_lock(command))
            lock_describe_wanted(window, target, place);
        else
            window_describe(window, target, place);
    }
}

static const struct request_class operation_class = {.describe = describe};

static struct operation *new_operation(struct window *window, struct member *target)
{
    struct operation *operation = malloc(sizeof *operation);
    if (!operation)
        return NULL;
    *operation = (struct operation){.target = target};
    request_init(&operation->request, &operation_class, window_channel(window), destroy);
    operation->request.active = true;
    return operation;
}

static int refusal_by(const struct window *window, const struct member *target)
{
    return error_new(ERR_RMA_RANGE,
                     "an operation on rank %d was not done, as it reaches memory that is not "
                     "attached to the window there",
                     window_rank_of(window, target));
}

/* Completes an operation that has been sent and lets it go, if all its messages are done. */
static bool retire(struct operation *operation)
{
    if (!bundle_is_done(&operation->bundle))
        return false;
    if (operation->bundle.answer_size > 0 && operation->accesses > operation->target->acknowledged)
        operation->target->acknowledged = operation->accesses;
    enum refusal refusal = bundle_conclude(&operation->bundle);
    operation->target->was_refused |= refusal != REFUSED_NONE;
    if (refusal == REFUSED_LAST)
        operation->request.status.error = refusal_by(window_of(operation), operation->target);
    operation->target->holds_lock |= operation->takes_lock;
    list_remove(&operation->link);
    request_complete(&operation->request);
    object_release(&operation->request.object);
    return true;
}

/* Half a bundle cannot be taken back, so here a lack of memory is fatal. */
static bool send_open(struct window *window, struct member *target)
{
    struct operation *operation = target->open;
    if (!operation)
        return false;
    target->open = NULL;
    operation->accesses = target->accesses;
    int error =
        bundle_send(&operation->bundle, window_rank_of(window, target), window_channel(window));
    if (error)
        error_fatal("cannot send a one-sided operation: %s", error_text(error));
    target->needs_drain = operation->bundle.answer_size == 0;
    target->needs_flush &= target->needs_drain;
    retire(operation);
    return true;
}

/* The operation that takes the next command; NULL if memory has run out. */
static struct operation *next_operation(struct window *window, struct member *target)
{
    return target->open ? target->open : new_operation(window, target);
}

/* For one that has been given a command. */
static void hold_open(struct window *window, struct operation *operation)
{
    struct member *target = operation->target;
    if (target->open)
        return;
    target->open = operation;
    operation->number = ++window->issued;
    list_append(&target->operations, &operation->link);
    if (list_is_empty(&target->busy_link))
        list_append(&window->busy_targets, &target->busy_link);
}

/* Within a host a message costs less than an operation, so the first small put goes by itself. */
static bool send_alone(struct window *window, struct member *target, const struct access *access)
{
    if (target->accesses != target->acknowledged || !list_is_empty(&target->operations) ||
        !bundle_send_alone(access, window_rank_of(window, target), window_channel(window)))
        return false;
    target->accesses++;
    target->needs_flush = target->needs_drain = true;
    return true;
}

int origin_send_access(struct window *window, struct member *target, const struct access *access,
                       struct request **request)
{
    if (!request && window->epoch == EPOCH_FENCE && send_alone(window, target, access))
        return 0;
    struct operation *operation = next_operation(window, target);
    if (!operation)
        return error_no_memory("a one-sided operation");
    int error = bundle_add_access(&operation->bundle, access);
    if (error && !target->open) {
        bundle_conclude(&operation->bundle);
        object_release(&operation->request.object);
    }
    TRY(error);
    hold_open(window, operation);
    target->accesses += access->kind != COMMAND_FOOTPRINTS;
    target->needs_flush |= data_size(access->result) == 0;
    if (request) {
        object_hold(&operation->request.object);
        operation->request.site = trace_site();
        *request = &operation->request;
    }
    if (request || bundle_is_full(&operation->bundle))
        send_open(window, target);
    return 0;
}

static void add_signal(struct window *window, struct member *target, enum command_kind kind)
{
    struct operation *operation = next_operation(window, target);
    if (!operation || bundle_add_signal(&operation->bundle, kind))
        error_fatal("out of memory for synchronising a window");
    operation->takes_lock = kind == COMMAND_LOCK_SHARED || kind == COMMAND_LOCK_EXCLUSIVE;
    hold_open(window, operation);
}

void origin_send_signal(struct window *window, struct member *target, enum command_kind kind)
{
    add_signal(window, target, kind);
    send_open(window, target);
}

void origin_ask_flush(struct window *window, struct member *target)
{
    struct member *end = target ? target + 1 : window->members + window_size(window);
    for (struct member *member = target ? target : window->members; member < end; member++)
        if (member->needs_flush)
            add_signal(window, member, COMMAND_FLUSH);
}

void origin_count_as_flushed(struct window *window)
{
    for (int rank = 0; rank < window_size(window); rank++) {
        window->members[rank].needs_flush = false;
        window->members[rank].acknowledged = window->members[rank].accesses;
    }
}

void origin_ask_drain(struct window *window)
{
    for (int rank = 0; rank < window_size(window); rank++)
        if (window->members[rank].needs_drain)
            add_signal(window, &window->members[rank], COMMAND_FLUSH);
}

int origin_complete_request(struct window *window, struct request **request)
{
    struct operation *operation = new_operation(window, NULL);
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
        happened |= send_open(window, target);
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

/* A flush of all targets does not cover a lock that another thread still waits for. */
static bool covers(const struct completion *completion, const struct operation *operation)
{
    return operation->number <= completion->last && (completion->target || !operation->takes_lock ||
                                                     completion->window->epoch != EPOCH_LOCK);
}

static bool is_behind(const struct completion *completion, const struct member *target)
{
    const struct operation *oldest = oldest_of(target);
    return oldest && covers(completion, oldest);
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
            if (covers(completion, operation))
                describe(&operation->request, place);
        }
    }
}

void origin_await(struct window *window, struct member *target)
{
    if (list_is_empty(&window->busy_targets))
        return;
    origin_advance(window);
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
