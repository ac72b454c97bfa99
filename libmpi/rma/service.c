/*
 * The service posts no receive. It takes messages out of the unexpected queue in the poll in which
 * they come, so an idle window shows nothing in a snapshot. Each origin has a stream of its own, so
 * that one which has left MPI in the middle of a transfer holds up no other.
 */
#include "libmpi/rma/service.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/msg/match.h"
#include "libmpi/rma/layout.h"
#include "libmpi/rma/lock.h"
#include "libmpi/rma/wire.h"

struct stream {
    struct list link; /* among the busy streams */
    struct window *window;
    int rank;
    struct list arrivals;

    /* The next thing to do, once `request` is complete. It returns false if it has to wait. */
    bool (*step)(struct stream *stream);
    struct request *request;
    struct command *command;
    struct data target;
    char *data, *reply;
    bool is_refused; /* this command */
    bool owes_refusal;
    struct datatype type;
};

static bool receive_command(struct stream *stream);

/* No call could return an error of the service. */
static void insist(int error)
{
    if (error)
        error_fatal("cannot serve a one-sided operation: %s", error_text(error));
}

static void *allocate(int64_t size)
{
    void *memory = malloc((size_t)size);
    if (!memory)
        error_fatal("out of memory for a one-sided operation of %lld bytes", (long long)size);
    return memory;
}

/* After a lost message the next may have another tag. Then the stream stops, for mvdiag to see. */
static struct arrival *take_arrival(struct stream *stream, int tag)
{
    if (list_is_empty(&stream->arrivals) ||
        container_of(stream->arrivals.next, struct arrival, link)->header.envelope.tag != tag)
        return NULL;
    return container_of(list_take_first(&stream->arrivals), struct arrival, link);
}

static void receive(struct stream *stream, struct arrival *arrival, struct data into)
{
    arrival->message.channel = window_channel(stream->window);
    object_hold(&arrival->message.channel->object);
    insist(
        message_imreceive(into.base, into.count, into.type, &arrival->message, &stream->request));
}

static bool tidy(struct stream *stream)
{
    free(stream->command);
    free(stream->data);
    free(stream->reply);
    stream->command = NULL;
    stream->data = stream->reply = NULL;
    stream->step = receive_command;
    return true;
}

static bool reply(struct stream *stream, struct data data)
{
    insist(message_service_send(data.base, data.count, data.type, stream->rank, TAG_REPLY,
                                window_channel(stream->window), &stream->request));
    stream->step = tidy;
    return true;
}

static bool acknowledge(struct stream *stream)
{
    struct data answer = data_of_bytes("", !stream->owes_refusal);
    stream->owes_refusal = false;
    return reply(stream, answer);
}

static bool refuse(struct stream *stream)
{
    if (stream->command->kind != COMMAND_PUT && stream->command->kind != COMMAND_ACCUMULATE)
        return reply(stream, data_of_bytes(NULL, 0));
    stream->owes_refusal = true;
    return tidy(stream);
}

static struct segment *segments_of(struct command *command)
{
    return (struct segment *)(command + 1);
}

static bool perform_access(struct stream *stream)
{
    struct command *command = stream->command;
    struct guard *guard = window_self(stream->window)->guard;
    struct data target = stream->target;
    const char *data =
        stream->data ? stream->data : (char *)(segments_of(command) + command->segment_count);
    if (stream->is_refused)
        return refuse(stream);
    if (command->kind == COMMAND_GET)
        return reply(stream, target);
    if (command->kind == COMMAND_PUT) {
        type_unpack(target.base, target.count, target.type, 0, data, command->data_size);
        return tidy(stream);
    }

    struct data result = data_of_bytes(NULL, 0);
    if (command->kind != COMMAND_ACCUMULATE) {
        stream->reply = allocate(command->size);
        result = data_of_bytes(stream->reply, command->size);
    }
    if (command->kind == COMMAND_COMPARE_AND_SWAP)
        memory_compare_and_swap(guard, target.base, data, result.base, (size_t)command->size);
    else
        memory_accumulate(guard, target, data_of_bytes(data, command->data_size), result,
                          command->how);
    return stream->reply ? reply(stream, result) : tidy(stream);
}

static bool receive_data(struct stream *stream)
{
    struct arrival *arrival = take_arrival(stream, TAG_DATA);
    if (!arrival)
        return false;
    if (stream->command->kind == COMMAND_PUT && !stream->is_refused) {
        receive(stream, arrival, stream->target);
        stream->step = tidy;
    } else {
        stream->data = allocate(stream->command->data_size);
        receive(stream, arrival, data_of_bytes(stream->data, stream->command->data_size));
        stream->step = perform_access;
    }
    return true;
}

static bool begin_access(struct stream *stream)
{
    struct window *window = stream->window;
    struct command *command = stream->command;
    void *base = (void *)((uintptr_t)window_self(window)->base + (uintptr_t)command->offset);
    stream->target = data_of_bytes(base, command->size);
    if (command->segment_count) {
        layout_revive(segments_of(command), command->segment_count, &stream->type);
        stream->target = (struct data){base, 1, &stream->type};
    }
    stream->is_refused =
        window->flavor == FLAVOR_DYNAMIC && !regions_cover(&window->regions, stream->target);
    stream->step = command->data_size > INLINE_LIMIT ? receive_data : perform_access;
    return true;
}

static bool obey(struct stream *stream)
{
    struct window *window = stream->window;
    struct member *self = window_self(window), *origin = &window->members[stream->rank];
    switch (stream->command->kind) {
    case COMMAND_LOCK_SHARED:
        return lock_try(window, self, LOCK_SHARED, stream->rank) && acknowledge(stream);
    case COMMAND_LOCK_EXCLUSIVE:
        return lock_try(window, self, LOCK_EXCLUSIVE, stream->rank) && acknowledge(stream);
    case COMMAND_UNLOCK:
        lock_release(window, self);
        return acknowledge(stream);
    case COMMAND_FLUSH:
        return acknowledge(stream);
    case COMMAND_POST:
        origin->posts++;
        return tidy(stream);
    case COMMAND_COMPLETE:
        origin->completions++;
        return tidy(stream);
    case COMMAND_WAKE:
        return tidy(stream);
    default:
        return begin_access(stream);
    }
}

static bool receive_command(struct stream *stream)
{
    struct arrival *arrival = take_arrival(stream, TAG_COMMAND);
    if (!arrival)
        return false;
    int64_t size = arrival->header.envelope.size;
    stream->command = allocate(size);
    receive(stream, arrival, data_of_bytes(stream->command, size));
    stream->step = obey;
    return true;
}

static bool run(struct stream *stream)
{
    bool happened = false;
    while (!request_is_pending(stream->request)) {
        if (stream->request)
            request_retire(stream->request);
        stream->request = NULL;
        if (!stream->step(stream))
            break;
        happened = true;
    }
    if (happened)
        progress_note_activity();
    if (stream->step == receive_command && list_is_empty(&stream->arrivals))
        list_remove(&stream->link);
    return happened;
}

static struct stream *stream_from(struct window *window, int rank)
{
    struct member *origin = &window->members[rank];
    if (!origin->stream) {
        origin->stream = allocate(sizeof *origin->stream);
        *origin->stream = (struct stream){.window = window, .rank = rank, .step = receive_command};
        list_init(&origin->stream->link);
        list_init(&origin->stream->arrivals);
    }
    return origin->stream;
}

bool service_advance(struct window *window)
{
    struct list *unexpected = &window_channel(window)->queues[LANE_POINT_TO_POINT]->unexpected;
    while (!list_is_empty(unexpected)) {
        progress_note_activity();
        struct arrival *arrival = container_of(list_take_first(unexpected), struct arrival, link);
        struct stream *stream = stream_from(window, arrival->header.envelope.rank);
        list_append(&stream->arrivals, &arrival->link);
        if (list_is_empty(&stream->link))
            list_append(&window->busy_streams, &stream->link);
    }
    bool happened = false;
    list_for_each (link, &window->busy_streams)
        happened |= run(container_of(link, struct stream, link));
    return happened;
}

bool service_is_busy_with(const struct member *origin)
{
    return origin->stream && !list_is_empty(&origin->stream->link);
}

struct idleness {
    struct wait wait;
    struct window *window;
    site_id site;
};

static bool is_idle(struct wait *wait)
{
    return list_is_empty(&container_of(wait, struct idleness, wait)->window->busy_streams);
}

static void describe_busy(struct wait *wait, struct board_operation place)
{
    const struct idleness *idleness = container_of(wait, struct idleness, wait);
    struct window *window = idleness->window;
    place.kind = OPERATION_ACCESS;
    place.stage = STAGE_TRANSFERRING;
    place.tag = ANY_TAG;
    place.site = idleness->site;
    list_for_each (link, &window->busy_streams)
        window_describe(window, &window->members[container_of(link, struct stream, link)->rank],
                        place);
}

void service_await_idle(struct window *window)
{
    struct idleness idleness = {
        {.is_over = is_idle, .describe = describe_busy, .mode = WAIT_FOR_ALL},
        window,
        trace_site()};
    progress_wait(&idleness.wait);
}

void service_stop(struct window *window)
{
    for (int rank = 0; rank < window_size(window); rank++) {
        free(window->members[rank].stream);
        window->members[rank].stream = NULL;
    }
}
