/*
 * Messages between a file's ranks that are awaited together. They travel on the collective lane,
 * under negative tags, which no schedule uses. Once a rank has begun an exchange it cannot leave
 * the others waiting, so a failure to send or receive ends the job.
 */
#ifndef IO_BATCH_H
#define IO_BATCH_H

#include "libmpi/msg/request.h"

enum topic {
    TOPIC_TO_AGGREGATOR,
    TOPIC_FROM_AGGREGATOR,
    TOPIC_ORDERED_OFFSET,
    TOPIC_POINTER_QUESTION,
    TOPIC_POINTER_ANSWER,
    TOPIC_COUNT
};

struct letter {
    struct request *request;
    int rank;
    bool is_send;
};

/* Set the first three members, and zero the rest. */
struct batch {
    struct channel *channel;
    site_id site;
    uint64_t serial; /* tells apart the collective accesses that are in progress at once */
    struct letter *letters;
    int count, capacity, collected;
    int last_source; /* of the last receive that was collected */
};

void batch_send(struct batch *batch, enum topic topic, int rank, const void *data, int64_t size);
void batch_receive(struct batch *batch, enum topic topic, int rank, void *data, int64_t size);

/* Says whether all the messages are complete, and then empties the batch. */
bool batch_collect(struct batch *batch);

/* Adds the wait for it, if there is one, to the stall snapshot. */
void batch_describe(const struct batch *batch, struct board_operation place);

/* Cancels receives that are still posted. */
void batch_discard(struct batch *batch);

/* Zeroed memory for an exchange, or the end of the job. */
void *batch_allocate(int64_t count, size_t size);

#endif
