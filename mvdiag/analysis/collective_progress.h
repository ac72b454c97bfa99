/* How far each communicator's members have come in its collectives. */
#ifndef MVDIAG_ANALYSIS_COLLECTIVE_PROGRESS_H
#define MVDIAG_ANALYSIS_COLLECTIVE_PROGRESS_H

#include "mvdiag/model/job.h"

enum attendance {
    ATTENDANCE_MISSING, /* it has not begun the collective */
    ATTENDANCE_UNKNOWN,
    ATTENDANCE_ARRIVED, /* it has begun it, and is not known to have left */
    ATTENDANCE_PASSED,
    ATTENDANCES
};

struct meeting {
    const struct rank *witness; /* one that has begun it */
    int64_t context, number, members;
    bool is_open; /* someone is in it, or has yet to come */
    /* By where they are now, or for those that have begun it, by their call. */
    rank_groups groups[ATTENDANCES];
};
typedef VECTOR(struct meeting) meeting_list;

/* For each communicator its first few open collectives, or else its latest. The open come first. */
meeting_list collective_progress(const struct job *job);

#endif
