#include "libmpi/io/aggregator.h"

#include <stdlib.h>

static int rank_count(const struct aggregator *aggregator)
{
    return aggregator->batch.channel->local.size;
}

static void receive_headers(struct aggregator *aggregator)
{
    aggregator->parcels = batch_allocate(rank_count(aggregator), sizeof(struct parcel));
    for (int rank = 0; rank < rank_count(aggregator); rank++) {
        struct parcel *parcel = &aggregator->parcels[rank];
        if (plan_involves(aggregator->plan, aggregator->window, rank))
            batch_receive(&aggregator->batch, TOPIC_TO_AGGREGATOR, rank, &parcel->header,
                          sizeof parcel->header);
    }
}

static void receive_runs(struct aggregator *aggregator)
{
    for (int rank = 0; rank < rank_count(aggregator); rank++) {
        struct parcel *parcel = &aggregator->parcels[rank];
        if (parcel->header.run_count == 0)
            continue;
        parcel->runs = batch_allocate(parcel->header.run_count, sizeof(struct run));
        parcel->data = batch_allocate(parcel->header.size, 1);
        batch_receive(&aggregator->batch, TOPIC_TO_AGGREGATOR, rank, parcel->runs,
                      parcel->header.run_count * (int64_t)sizeof(struct run));
        if (aggregator->is_write)
            batch_receive(&aggregator->batch, TOPIC_TO_AGGREGATOR, rank, parcel->data,
                          parcel->header.size);
    }
}

static void lay_out(struct parcel *parcel, char *image, char *covered)
{
    for (int64_t index = 0; index < parcel->header.run_count; index++) {
        struct run run = parcel->runs[index];
        copy_bytes(image + run.offset, parcel->data + parcel->reply.size, run.length);
        memset(covered + run.offset, 1, run.length);
        parcel->reply.size += run.length;
    }
}

/* Holes are left alone: another process may be writing them. Returns an errno value. */
static int write_window(struct aggregator *aggregator, struct range window, char *image)
{
    size_t size = (size_t)(window.end - window.first);
    char *covered = batch_allocate((int64_t)size + 1, 1);
    for (int rank = 0; rank < rank_count(aggregator); rank++)
        lay_out(&aggregator->parcels[rank], image, covered);

    int failure = 0;
    char *next = covered;
    while (!failure && (next = memchr(next, 1, size - (size_t)(next - covered)))) {
        int64_t offset = next - covered, length = (int64_t)strlen(next);
        failure = disk_write(aggregator->disk, image + offset, length, window.first + offset);
        next += length;
    }
    free(covered);
    return failure;
}

static void pick_out(struct parcel *parcel, const char *image, int64_t filled)
{
    for (int64_t index = 0; index < parcel->header.run_count; index++) {
        struct run run = parcel->runs[index];
        int64_t length = max64(min64(run.length, filled - run.offset), 0);
        copy_bytes(parcel->data + parcel->reply.size, image + run.offset, (size_t)length);
        parcel->reply.size += length;
    }
}

/* Returns an errno value. */
static int read_window(struct aggregator *aggregator, struct range window, char *image)
{
    int64_t filled;
    int failure =
        disk_read(aggregator->disk, image, window.end - window.first, window.first, &filled);
    for (int rank = 0; rank < rank_count(aggregator); rank++)
        pick_out(&aggregator->parcels[rank], image, filled);
    return failure;
}

static void serve(struct aggregator *aggregator)
{
    struct range window = plan_window(aggregator->plan, aggregator->window);
    char *image = batch_allocate(window.end - window.first, 1);
    int failure = (aggregator->is_write ? write_window : read_window)(aggregator, window, image);
    free(image);

    for (int rank = 0; rank < rank_count(aggregator); rank++) {
        struct parcel *parcel = &aggregator->parcels[rank];
        if (parcel->header.run_count == 0)
            continue;
        parcel->reply.failure = failure;
        batch_send(&aggregator->batch, TOPIC_FROM_AGGREGATOR, rank, &parcel->reply,
                   sizeof parcel->reply);
        if (!aggregator->is_write)
            batch_send(&aggregator->batch, TOPIC_FROM_AGGREGATOR, rank, parcel->data,
                       parcel->reply.size);
    }
}

static void end_window(struct aggregator *aggregator)
{
    for (int rank = 0; rank < rank_count(aggregator); rank++) {
        free(aggregator->parcels[rank].runs);
        free(aggregator->parcels[rank].data);
    }
    free(aggregator->parcels);
    aggregator->window += aggregator->plan->aggregator_count;
}

bool aggregator_step(struct aggregator *aggregator)
{
    if (aggregator_is_done(aggregator) || !batch_collect(&aggregator->batch))
        return false;
    switch (aggregator->stage) {
    case AWAITING_NOTHING:
        receive_headers(aggregator);
        aggregator->stage = AWAITING_HEADERS;
        break;
    case AWAITING_HEADERS:
        receive_runs(aggregator);
        aggregator->stage = AWAITING_RUNS;
        break;
    case AWAITING_RUNS:
        serve(aggregator);
        aggregator->stage = AWAITING_DELIVERY;
        break;
    case AWAITING_DELIVERY:
        end_window(aggregator);
        aggregator->stage = AWAITING_NOTHING;
        break;
    }
    return true;
}
