/*
 * Who has sent how much to whom, from the senders' ledgers, as a square of bins. The totals are
 * exact, and include the messages inside collectives. A rank without a log has sent nothing.
 */
#ifndef MVDIAG_MODEL_TRAFFIC_H
#define MVDIAG_MODEL_TRAFFIC_H

#include "mvdiag/model/job.h"

/* Both stop at NUMBER_MAX. */
struct traffic {
    int64_t bytes, messages;
};

struct traffic_map {
    int64_t size;          /* of the job */
    int64_t side;          /* bins along each edge */
    int64_t ranks_per_bin; /* the last bin may have fewer */
    struct traffic *cells;
    struct traffic total;
    struct traffic most; /* the largest of each field in any cell */
};

/*
 * A map whose side is at most `longest_side`, and at least 1. Its cost grows with the ledgers'
 * ranges and the bins that they span, not with pairs of ranks.
 */
struct traffic_map traffic_map_of(const struct job *job, int64_t longest_side);

/* "7", or "64-127". */
const char *traffic_bin_name(const struct traffic_map *map, int64_t bin);

static inline const struct traffic *traffic_between(const struct traffic_map *map,
                                                    int64_t sending_bin, int64_t receiving_bin)
{
    return &map->cells[sending_bin * map->side + receiving_bin];
}

#endif
