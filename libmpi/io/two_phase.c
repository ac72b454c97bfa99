/* Deciding whether to aggregate, and the role that every rank has: one parcel for each window. */
#include "libmpi/io/two_phase.h"

#include <stdlib.h>

#include "libmpi/io/aggregator.h"
#include "tracing/trace.h"

/* Data that fill less than one part in this many of their range are too far apart to join. */
enum { SPARSEST = 64 };

struct two_phase {
    struct plan plan;
    const int *aggregators;
    struct aggregator aggregator;

    struct flow *flow;
    struct view_walk walk;
    struct batch batch;
    int64_t next_window;    /* a round covers one window of each aggregator */
    struct parcel *parcels; /* of the current round, by aggregator; NULL between rounds */
    int64_t asked, settled; /* bytes of the flow in the parcels sent, and in those answered */
    int failure;
};

static int by_first(const void *first, const void *second)
{
    const struct range *a = first, *b = second;
    return (a->first > b->first) - (a->first < b->first);
}

/* Says whether ranges overlap, and gives the one that holds them all. */
static bool ranges_overlap(const struct intent *intents, int ranks, struct range *whole)
{
    struct range *ranges = batch_allocate(ranks, sizeof *ranges);
    size_t count = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (intents[rank].size > 0)
            ranges[count++] = intents[rank].range;
    qsort(ranges, count, sizeof *ranges, by_first);
    bool overlap = false;
    *whole = ranges[0];
    for (size_t index = 1; index < count; index++) {
        overlap |= ranges[index].first < whole->end;
        whole->end = max64(whole->end, ranges[index].end);
    }
    free(ranges);
    return overlap;
}

static bool make_plan(const struct intent *intents, int ranks, struct plan *plan)
{
    int64_t total = 0;
    bool has_holes = false;
    for (int rank = 0; rank < ranks; rank++) {
        const struct intent *intent = &intents[rank];
        if (intent->goes_alone)
            return false;
        total += intent->size;
        has_holes |= intent->size < intent->range.end - intent->range.first;
    }
    *plan = (struct plan){.intents = intents, .aggregator_count = intents[0].aggregator_count};
    if (!has_holes || !ranges_overlap(intents, ranks, &plan->whole))
        return false;
    int64_t span = plan->whole.end - plan->whole.first;
    plan->window_size = min64(intents[0].buffer_size, (span - 1) / plan->aggregator_count + 1);
    plan->window_count = (span - 1) / plan->window_size + 1;
    return total >= span / SPARSEST;
}

struct two_phase *two_phase_begin(struct flow *flow, const struct intent *intents,
                                  const int *aggregators, const struct batch *batch)
{
    struct plan plan;
    if (!make_plan(intents, batch->channel->local.size, &plan))
        return NULL;
    struct two_phase *exchange = batch_allocate(1, sizeof *exchange);
    exchange->plan = plan;
    exchange->aggregators = aggregators;
    exchange->flow = flow;
    exchange->batch = *batch;
    view_walk_start(&exchange->walk, flow->view, &flow->stretch);

    exchange->aggregator = (struct aggregator){.plan = &exchange->plan,
                                               .disk = flow->disk,
                                               .is_write = flow->is_write,
                                               .window = plan.window_count,
                                               .batch = *batch};
    for (int index = 0; index < plan.aggregator_count; index++)
        if (aggregators[index] == batch->channel->rank)
            exchange->aggregator.window = index;
    return exchange;
}

static void list_runs(struct view_walk *walk, struct range window, struct parcel *parcel)
{
    int64_t capacity = 0;
    while (view_walk_length(walk) > 0 && walk->run.first < window.end) {
        if (parcel->header.run_count == capacity) {
            struct run *runs = batch_allocate(2 * capacity + 64, sizeof *runs);
            copy_bytes(runs, parcel->runs, (size_t)capacity * sizeof *runs);
            free(parcel->runs);
            parcel->runs = runs;
            capacity = 2 * capacity + 64;
        }
        int64_t length = min64(walk->run.end, window.end) - walk->run.first;
        parcel->runs[parcel->header.run_count++] =
            (struct run){(uint32_t)(walk->run.first - window.first), (uint32_t)length};
        parcel->header.size += length;
        view_walk_take(walk, length);
    }
}

/* The parcel's bytes, in the application's own buffer if they lie together there. */
static char *data_for(struct two_phase *exchange, struct parcel *parcel)
{
    struct buffer memory = exchange->flow->memory;
    if (memory.type->dense)
        return type_first_byte(memory.base, memory.type) + exchange->asked;
    parcel->data = batch_allocate(parcel->header.size, 1);
    if (exchange->flow->is_write)
        type_pack(memory.base, memory.count, memory.type, exchange->asked, parcel->data,
                  parcel->header.size);
    return parcel->data;
}

static void send_parcel(struct two_phase *exchange, int64_t window, int rank, struct parcel *parcel)
{
    struct batch *batch = &exchange->batch;
    list_runs(&exchange->walk, plan_window(&exchange->plan, window), parcel);
    batch_send(batch, TOPIC_TO_AGGREGATOR, rank, &parcel->header, sizeof parcel->header);
    if (parcel->header.run_count == 0)
        return;
    batch_send(batch, TOPIC_TO_AGGREGATOR, rank, parcel->runs,
               parcel->header.run_count * (int64_t)sizeof(struct run));
    batch_receive(batch, TOPIC_FROM_AGGREGATOR, rank, &parcel->reply, sizeof parcel->reply);
    char *data = data_for(exchange, parcel);
    if (exchange->flow->is_write)
        batch_send(batch, TOPIC_TO_AGGREGATOR, rank, data, parcel->header.size);
    else
        batch_receive(batch, TOPIC_FROM_AGGREGATOR, rank, data, parcel->header.size);
    exchange->asked += parcel->header.size;
}

static void begin_round(struct two_phase *exchange)
{
    const struct plan *plan = &exchange->plan;
    exchange->parcels = batch_allocate(plan->aggregator_count, sizeof(struct parcel));
    for (int index = 0; index < plan->aggregator_count; index++) {
        int64_t window = exchange->next_window++;
        if (window < plan->window_count &&
            plan_involves(plan, window, exchange->batch.channel->rank))
            send_parcel(exchange, window, exchange->aggregators[index], &exchange->parcels[index]);
    }
}

static void settle(struct two_phase *exchange, const struct parcel *parcel)
{
    struct flow *flow = exchange->flow;
    struct buffer memory = flow->memory;
    if (!exchange->failure)
        exchange->failure = (int)parcel->reply.failure;
    if (!exchange->failure && flow->moved == exchange->settled && parcel->reply.size > 0) {
        if (!flow->is_write && parcel->data)
            type_unpack(memory.base, memory.count, memory.type, flow->moved, parcel->data,
                        parcel->reply.size);
        flow->moved += parcel->reply.size;
    }
    exchange->settled += parcel->header.size;
}

static void end_round(struct two_phase *exchange)
{
    for (int index = 0; index < exchange->plan.aggregator_count; index++) {
        settle(exchange, &exchange->parcels[index]);
        free(exchange->parcels[index].runs);
        free(exchange->parcels[index].data);
    }
    free(exchange->parcels);
    exchange->parcels = NULL;
}

static bool rounds_are_done(const struct two_phase *exchange)
{
    return !exchange->parcels && exchange->next_window >= exchange->plan.window_count;
}

static bool step(struct two_phase *exchange)
{
    if (rounds_are_done(exchange) || !batch_collect(&exchange->batch))
        return false;
    if (exchange->parcels)
        end_round(exchange);
    else
        begin_round(exchange);
    return true;
}

bool two_phase_advance(struct two_phase *exchange)
{
    bool happened = false;
    while (step(exchange) || aggregator_step(&exchange->aggregator)) {
        trace_activity();
        happened = true;
    }
    return happened;
}

bool two_phase_is_over(const struct two_phase *exchange)
{
    return rounds_are_done(exchange) && aggregator_is_done(&exchange->aggregator);
}

void two_phase_describe(const struct two_phase *exchange, struct board_operation place)
{
    batch_describe(&exchange->batch, place);
    batch_describe(&exchange->aggregator.batch, place);
}

int two_phase_end(struct two_phase *exchange)
{
    int error = disk_error(exchange->flow->disk, flow_verb(exchange->flow), exchange->failure);
    batch_discard(&exchange->batch);
    batch_discard(&exchange->aggregator.batch);
    free(exchange);
    return error;
}
