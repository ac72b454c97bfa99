/* Queues are found by context in a chained hash table that grows with the communicators. */
#include "libmpi/msg/match.h"

enum { FIRST_BUCKET_COUNT = 16 };

/* Stands in match_recent so that it is never NULL. */
static struct match_queues no_queues = {.context = UINT64_MAX};

struct match_queues *match_recent = &no_queues;

static struct {
    struct match_queues **buckets;
    size_t bucket_count, size;
} table;

static struct match_queues **bucket_of(uint64_t context)
{
    uint64_t hash = context * UINT64_C(0x9e3779b97f4a7c15);
    return &table.buckets[(hash >> 32) & (table.bucket_count - 1)];
}

static void insert(struct match_queues *queues)
{
    struct match_queues **bucket = bucket_of(queues->context);
    queues->next_in_bucket = *bucket;
    *bucket = queues;
}

static bool grow(void)
{
    size_t old_count = table.buckets ? table.bucket_count : 0;
    size_t count = old_count ? 2 * old_count : FIRST_BUCKET_COUNT;
    struct match_queues **old = table.buckets;
    struct match_queues **buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    table.buckets = buckets;
    table.bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (struct match_queues *queues = old[i], *next; queues; queues = next) {
            next = queues->next_in_bucket;
            insert(queues);
        }
    free(old);
    return true;
}

struct match_queues *match_look_up(uint64_t context)
{
    struct match_queues *queues = table.buckets ? *bucket_of(context) : NULL;
    while (queues && queues->context != context)
        queues = queues->next_in_bucket;
    if (!queues) {
        if ((!table.buckets || table.size == table.bucket_count) && !grow())
            return NULL;
        if (!(queues = calloc(1, sizeof *queues)))
            return NULL;
        queues->context = context;
        list_init(&queues->posted);
        list_init(&queues->unexpected);
        insert(queues);
        table.size++;
    }
    match_recent = queues;
    return queues;
}

void match_close(struct match_queues *queues)
{
    if (--queues->channels > 0 || !list_is_empty(&queues->unexpected) ||
        !list_is_empty(&queues->posted))
        return;
    struct match_queues **place = bucket_of(queues->context);
    while (*place != queues)
        place = &(*place)->next_in_bucket;
    *place = queues->next_in_bucket;
    table.size--;
    match_recent = &no_queues;
    free(queues);
}

static void for_each_context(void (*visit)(struct match_queues *queues))
{
    for (size_t i = 0; i < table.bucket_count; i++)
        for (struct match_queues *queues = table.buckets[i], *next; queues; queues = next) {
            next = queues->next_in_bucket;
            visit(queues);
        }
}

static void describe_queues(struct match_queues *queues)
{
    transfer_describe_rest(&queues->posted);
    list_for_each (link, &queues->unexpected) {
        const struct arrival *arrival = container_of(link, struct arrival, link);
        trace_snapshot_operation(&(struct board_operation){
            .kind = OPERATION_UNEXPECTED,
            .protocol = arrival->header.protocol,
            .site = arrival->header.site,
            .thread = NO_THREAD,
            .peer = arrival->peer->number,
            .tag = arrival->header.envelope.tag,
            .context = queues->context,
            .size = (uint64_t)arrival->header.envelope.size,
            .sequence = arrival->sequence,
        });
    }
}

void match_describe(void)
{
    for_each_context(describe_queues);
}

static void discard_queues(struct match_queues *queues)
{
    while (!list_is_empty(&queues->unexpected))
        free(container_of(list_take_first(&queues->unexpected), struct arrival, link));
    free(queues);
}

void match_stop(void)
{
    for_each_context(discard_queues);
    free(table.buckets);
    table.buckets = NULL;
    table.bucket_count = table.size = 0;
    match_recent = &no_queues;
}
