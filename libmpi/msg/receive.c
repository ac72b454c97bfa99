/* Receives, alone or together with a send. */
#include "libmpi/base/error.h"
#include "libmpi/msg/inbound.h"

static ALWAYS_INLINE void post(struct transfer *receive, site_id site)
{
    transfer_begin(receive, site);
    if (unlikely(receive->rank == RANK_NULL)) {
        receive->request.status.source = RANK_NULL;
        transfer_finish(receive);
        return;
    }
    struct match_queues *queues = receive->request.channel->queues[receive->lane];
    struct arrival *arrival = match_unexpected(queues, receive->rank, receive->tag);
    if (arrival) {
        list_remove(&arrival->link);
        inbound_hand_over(arrival, receive);
    } else {
        list_append(&queues->posted, &receive->link);
    }
}

static int start_receive(struct request *request)
{
    post(transfer_of(request), trace_site());
    return 0;
}

static int cancel_receive(struct request *request)
{
    struct transfer *receive = transfer_of(request);
    if (receive->stage == STAGE_UNMATCHED) {
        progress_note_activity();
        request->status.cancelled = true;
        transfer_finish(receive);
    }
    return 0;
}

static const struct request_class receive_class = {.describe = transfer_describe,
                                                   .cancel = cancel_receive};
static const struct request_class persistent_receive_class = {
    .describe = transfer_describe, .cancel = cancel_receive, .start = start_receive};

static ALWAYS_INLINE int conclude(struct request *request, struct status *status)
{
    if (!request->complete)
        request_wait(&request, 1, WAIT_FOR_ALL);
    *status = request->status;
    object_release(&request->object);
    return status->error;
}

int message_receive(void *base, int64_t count, struct datatype *type, int source, int tag,
                    struct channel *channel, struct status *status)
{
    struct request *request = NULL;
    TRY(transfer_new(&receive_class, base, count, type, source, tag, channel, &request));
    post(transfer_of(request), trace_site());
    return conclude(request, status);
}

int message_ireceive(void *base, int64_t count, struct datatype *type, int source, int tag,
                     struct channel *channel, struct request **request)
{
    TRY(transfer_new(&receive_class, base, count, type, source, tag, channel, request));
    post(transfer_of(*request), trace_site());
    return 0;
}

int message_receive_init(void *base, int64_t count, struct datatype *type, int source, int tag,
                         struct channel *channel, struct request **request)
{
    return transfer_new(&persistent_receive_class, base, count, type, source, tag, channel,
                        request);
}

int message_collective_receive(void *base, int64_t count, struct datatype *type, int source,
                               int tag, struct channel *channel, site_id site,
                               struct request **request)
{
    TRY(transfer_new(&receive_class, base, count, type, source, tag, channel, request));
    transfer_of(*request)->lane = LANE_COLLECTIVE;
    post(transfer_of(*request), site);
    return 0;
}

static void free_request(struct object *object)
{
    free(container_of(object, struct request, object));
}

/* A receive from RANK_NULL that belongs to no communicator. */
static int receive_nothing(struct request **request)
{
    if (!(*request = malloc(sizeof **request)))
        return error_no_memory("a request");
    **request = (struct request){.class = &receive_class,
                                 .active = true,
                                 .complete = true,
                                 .status = {.source = RANK_NULL, .tag = TAG_ANY}};
    object_init(&(*request)->object, free_request);
    return 0;
}

int message_imreceive(void *base, int64_t count, struct datatype *type, struct message *message,
                      struct request **request)
{
    if (!message)
        return receive_nothing(request);
    struct arrival *arrival = container_of(message, struct arrival, message);
    struct channel *channel = message->channel;
    TRY(transfer_new(&receive_class, base, count, type, arrival->header.envelope.rank,
                     arrival->header.envelope.tag, channel, request));
    transfer_begin(transfer_of(*request), trace_site());
    inbound_hand_over(arrival, transfer_of(*request));
    object_release(&channel->object);
    return 0;
}

int message_mreceive(void *base, int64_t count, struct datatype *type, struct message *message,
                     struct status *status)
{
    struct request *request = NULL;
    TRY(message_imreceive(base, count, type, message, &request));
    return conclude(request, status);
}

int message_sendrecv(const void *send_base, int64_t send_count, struct datatype *send_type,
                     int destination, int send_tag, void *receive_base, int64_t receive_count,
                     struct datatype *receive_type, int source, int receive_tag,
                     struct channel *channel, struct status *status)
{
    struct request *both[2] = {NULL, NULL};
    TRY(transfer_new(&receive_class, receive_base, receive_count, receive_type, source, receive_tag,
                     channel, &both[0]));
    int error = message_isend(send_base, send_count, send_type, destination, send_tag, channel,
                              SEND_STANDARD, &both[1]);
    if (unlikely(error)) {
        object_release(&both[0]->object);
        return error;
    }
    post(transfer_of(both[0]), trace_site());
    request_wait(both, 2, WAIT_FOR_ALL);
    object_release(&both[1]->object);
    return conclude(both[0], status);
}

int message_sendrecv_replace(void *base, int64_t count, struct datatype *type, int destination,
                             int send_tag, int source, int receive_tag, struct channel *channel,
                             struct status *status)
{
    int64_t size = destination == RANK_NULL ? 0 : count * type->size;
    void *copy = malloc((size_t)max64(size, 1));
    if (!copy)
        return error_no_memory("a copy of the message to send");
    if (size > 0)
        type_pack(base, count, type, 0, copy, size);
    int error = message_sendrecv(copy, size, type_byte, destination, send_tag, base, count, type,
                                 source, receive_tag, channel, status);
    free(copy);
    return error;
}
