/* What only the listings need of a rank's files. It is read when asked for. */
#ifndef MVDIAG_LOAD_DETAILS_H
#define MVDIAG_LOAD_DETAILS_H

#include "mvdiag/model/job.h"

/* A row of `operation`, in the log's own words. Its peer may be of another job. */
struct queue_entry {
    const char *kind, *stage, *protocol;
    int64_t thread, site, peer_site, peer, tag, context, size, sequence, step, steps, count;
};

struct snapshot {
    const struct rank *rank;
    bool is_current; /* else the entries are of an earlier stall, or there are none */
    int64_t omitted;
    VECTOR(struct queue_entry) entries;
};

struct snapshot details_snapshot(const struct job *job, const struct rank *rank);

enum pool_event_kind { POOL_GROWTH, POOL_STARVED, POOL_RELIEVED, POOL_EVENT_KINDS };
extern const char *const pool_event_names[POOL_EVENT_KINDS];

struct pool_event {
    enum pool_event_kind kind;
    const char *detail; /* the pool */
    int64_t number, time;
    int64_t size;       /* units allocated */
    int64_t other_size; /* units in use; or when relieved, nanoseconds starved */
};
typedef VECTOR(struct pool_event) pool_history;

/* Of all the rank's pools, oldest first. Files that cannot be read add nothing. */
pool_history details_pool_history(const struct job *job, const struct rank *rank);

#endif
