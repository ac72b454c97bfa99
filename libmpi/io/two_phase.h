/*
 * Two-phase collective access. The part of the file that the ranks touch is cut into windows, which
 * the aggregators take in turn. Each rank whose range meets a window sends its aggregator a header,
 * the runs that it has there and, for a write, their data; the aggregator makes few large calls on
 * the file, and replies. A rank's two roles advance independently, and neither ever waits.
 */
#ifndef IO_TWO_PHASE_H
#define IO_TWO_PHASE_H

#include "libmpi/io/batch.h"
#include "libmpi/io/flow.h"

/* What each rank tells all the others about its part in a collective access. */
struct intent {
    struct range range;
    int64_t size;
    int32_t buffer_size, aggregator_count; /* rank 0's hints count */
    int32_t call;                          /* equal on all ranks, in a correct program */
    int32_t goes_alone;                    /* if any rank must, all do */
};

struct two_phase;

/*
 * Returns NULL, on all ranks alike, if each had better go alone. `batch` is an empty one to copy;
 * the other arguments must last until two_phase_end.
 */
struct two_phase *two_phase_begin(struct flow *flow, const struct intent *intents,
                                  const int *aggregators, const struct batch *batch);
/* Does what can be done without waiting, and says whether that was anything. */
bool two_phase_advance(struct two_phase *exchange);
bool two_phase_is_over(const struct two_phase *exchange);
void two_phase_describe(const struct two_phase *exchange, struct board_operation place);
/* Frees it, and returns the outcome of this rank's flow. */
int two_phase_end(struct two_phase *exchange);

#endif
