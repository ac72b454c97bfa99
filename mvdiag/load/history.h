/* Going through all of a rank's events, of which there may be more than fit in memory. */
#ifndef MVDIAG_LOAD_HISTORY_H
#define MVDIAG_LOAD_HISTORY_H

#include "mvdiag/model/job.h"

/* A whole row of the table `event`. Its peer may be of another job. */
struct history_event {
    const char *kind, *detail;
    int64_t number, time, site, peer, tag, context, sequence, size, other_size;
};

enum ring { RING_STATE, RING_TRAFFIC, RINGS };
extern const char *const ring_names[RINGS];

/* What it allocates is released soon after it returns, and so is the event. */
typedef void event_visitor(const struct history_event *event, void *data);

/*
 * Visits a ring's events, oldest first, one file at a time, up to those that had happened when the
 * job was loaded. The first file that has to be passed over is added to the job's problems.
 */
void history_visit(struct job *job, const struct rank *rank, enum ring ring, event_visitor *visit,
                   void *data);

#endif
