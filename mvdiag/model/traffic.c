#include "mvdiag/model/traffic.h"

static void add_times(int64_t *sum, int64_t amount, int64_t times)
{
    if (amount > 0)
        *sum = amount > (NUMBER_MAX - *sum) / times ? NUMBER_MAX : *sum + amount * times;
}

static void add_peers(struct traffic *traffic, const struct ledger *ledger, int64_t peers)
{
    add_times(&traffic->bytes, ledger->bytes_sent, peers);
    add_times(&traffic->messages, ledger->sent, peers);
}

static void add_range(struct traffic_map *map, int64_t sender, const struct ledger *ledger)
{
    int64_t width = map->ranks_per_bin;
    struct traffic *row = &map->cells[sender / width * map->side];
    for (int64_t bin = ledger->first_peer / width; bin <= ledger->last_peer / width; bin++) {
        int64_t first = larger(ledger->first_peer, bin * width);
        int64_t last = smaller(ledger->last_peer, (bin + 1) * width - 1);
        add_peers(&row[bin], ledger, last - first + 1);
        map->most.bytes = larger(map->most.bytes, row[bin].bytes);
        map->most.messages = larger(map->most.messages, row[bin].messages);
    }
    add_peers(&map->total, ledger, ledger->last_peer - ledger->first_peer + 1);
}

struct traffic_map traffic_map_of(const struct job *job, int64_t longest_side)
{
    struct traffic_map map = {.size = job->size};
    map.ranks_per_bin = (job->size - 1) / larger(longest_side, 1) + 1;
    map.side = (job->size - 1) / map.ranks_per_bin + 1;
    map.cells = allocate((size_t)(map.side * map.side), sizeof *map.cells);
    vector_for_each (log, job->logs)
        vector_for_each (ledger, (*log)->ledger)
            add_range(&map, (*log)->rank, ledger);
    return map;
}

const char *traffic_bin_name(const struct traffic_map *map, int64_t bin)
{
    int64_t first = bin * map->ranks_per_bin;
    int64_t last = smaller(first + map->ranks_per_bin, map->size) - 1;
    return first == last ? text("%" PRId64, first) : text("%" PRId64 "-%" PRId64, first, last);
}
