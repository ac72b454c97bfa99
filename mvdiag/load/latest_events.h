/* The last things that a rank did, of whatever kind. */
#ifndef MVDIAG_LOAD_LATEST_EVENTS_H
#define MVDIAG_LOAD_LATEST_EVENTS_H

#include "mvdiag/model/job.h"

/* The peer may be of another job. */
struct latest_event {
    const char *kind, *detail;
    int64_t time, site, peer, tag, context, sequence, size;
};
typedef VECTOR(struct latest_event) latest_event_list;

/* Newest first, from its log and its newest history file; one that cannot be read adds nothing. */
latest_event_list latest_events(const struct job *job, const struct rank *rank, int64_t most);

#endif
