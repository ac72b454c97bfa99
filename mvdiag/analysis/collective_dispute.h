/*
 * What each rank called as one collective of a communicator, and where ranks first differ in that.
 * MPI_Finalize is the last collective of every communicator. Making a persistent collective counts
 * as one; starting it does not, as ranks may do that in any order.
 */
#ifndef MVDIAG_ANALYSIS_COLLECTIVE_DISPUTE_H
#define MVDIAG_ANALYSIS_COLLECTIVE_DISPUTE_H

#include "mvdiag/analysis/analysis.h"

struct dispute {
    const struct rank *rank, *other; /* two that disagree; `other` may be NULL */
    int64_t context, number;
};

extern const char collective_advice[];

/* "collective number 3 of MPI_COMM_WORLD". */
const char *dispute_name(const struct dispute *dispute);
/* The name of a call, the same for all the forms that match each other. */
const char *collective_call_at(const struct rank *rank, int64_t site);

/* Whether the two are known to have made different calls, or named different roots. */
bool dispute_is_over_calls(const struct job *job, const struct dispute *dispute);
/* Moves to the first collective in their recent histories on which they did. */
void dispute_go_back(const struct job *job, struct dispute *dispute);

/* Whatever else goes wrong with the communicator's collectives is a consequence of this. */
void dispute_settle(struct inquiry *inquiry, const struct dispute *dispute);
bool dispute_is_settled(const struct inquiry *inquiry, int64_t context);

/* Asking all the members what they called. */
struct poll {
    tally choices;
    int64_t *sites; /* by rank; 0 until it has been counted */
};

struct poll poll_new(const struct job *job);
void poll_members(const struct job *job, struct poll *poll, const struct dispute *dispute);
/* For a poll with several answers. Blames all but the largest camp, or all if there is none. */
void poll_describe_camps(struct inquiry *inquiry, struct finding *finding, struct poll *poll,
                         const struct dispute *dispute);

/* The members whose operation, size or types are known to be those of more than half who came. */
rank_list dispute_majority(const struct job *job, const struct dispute *dispute);

/* Goes back, polls and describes the camps. Says whether the histories showed a difference. */
bool dispute_describe_origin(struct inquiry *inquiry, struct finding *finding,
                             struct dispute dispute);

#endif
