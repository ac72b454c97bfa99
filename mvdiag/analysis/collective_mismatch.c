/*
 * `collective-mismatch`: a knot in which a rank waits, inside a collective, for one that has put
 * another in its place. MPI_Finalize is the last collective of every communicator.
 */
#include <string.h>

#include "mvdiag/analysis/analysis.h"

/* What a rank does in place of a communicator's collective of this number; NULL if not known. */
static const char *choice_of(const struct rank *rank, int64_t context, int64_t number)
{
    if (!rank || rank->stale)
        return NULL;
    const struct communicator *communicator = rank_communicator(rank, context);
    const struct operation *collective =
        rank_is_stalled(rank) ? rank_collective(rank, context) : NULL;
    if (collective && collective->sequence == number && rank->phase != PHASE_FINALIZING) {
        const char *call = words_call(rank_site(rank, collective->site));
        if (!communicator || communicator->collective_root == NONE)
            return call;
        return text("%s with root %" PRId64, call, communicator->collective_root);
    }
    if (rank->phase != PHASE_FINALIZING && rank->phase != PHASE_FINALIZED)
        return NULL;
    /* On the world communicator, MPI_Finalize has taken a number of its own. */
    int64_t begun = communicator ? communicator->collectives_begun : 0;
    return begun - (context_base(context) == WORLD_CONTEXT) < number ? "MPI_Finalize" : NULL;
}

static bool has_gone_past(const struct rank *rank, int64_t context, int64_t number)
{
    const struct communicator *communicator = rank_communicator(rank, context);
    return rank->phase == PHASE_FINALIZED ||
           (communicator && communicator->collectives_begun > number);
}

/* The collective in which this wait shows a disagreement, or NULL. */
static const struct operation *disputed_by(const struct job *job, const struct edge *wait)
{
    int64_t context = wait->operation->context;
    const struct rank *rank = job->ranks[wait->rank];
    const struct operation *collective = rank_collective(rank, context);
    if (!context_is_collective(context) || !collective || wait->to >= job->size)
        return NULL;
    const char *mine = choice_of(rank, context, collective->sequence);
    const char *theirs = choice_of(job->ranks[wait->to], context, collective->sequence);
    bool differ = mine && theirs && strcmp(mine, theirs) != 0;
    return differ || has_gone_past(job->ranks[wait->to], context, collective->sequence) ? collective
                                                                                        : NULL;
}

static bool recognises(const struct inquiry *inquiry, const struct knot *knot)
{
    vector_for_each (wait, knot->waits)
        if (disputed_by(inquiry->job, *wait))
            return true;
    return false;
}

/* Sorts a communicator's members by what they chose, passing over those already counted. */
static void poll_members(const struct job *job, const struct edge *wait, int64_t number,
                         bool *counted, tally *choices)
{
    int64_t context = wait->operation->context;
    rank_list members = {0};
    *vector_add(members) = wait->rank;
    *vector_add(members) = wait->to;
    member_span peers =
        counted[wait->rank] ? (member_span){0} : rank_peers(job->ranks[wait->rank], context);
    vector_for_each (range, peers)
        for (int64_t index = 0; index < range->count; index++)
            *vector_add(members) = range->first_peer + index * range->stride;

    vector_for_each (member, members) {
        const struct rank *rank = job->ranks[*member];
        const char *choice = counted[*member] ? NULL : choice_of(rank, context, number);
        if (!choice && !counted[*member] && *member == wait->to)
            choice = text("a later call (%s)", words_current_call(rank));
        else if (choice && rank->phase == PHASE_FINALIZED)
            choice = "MPI_Finalize, and through it";
        if (choice) {
            counted[*member] = true;
            tally_add(choices, choice, *member);
        }
    }
}

static void report(struct inquiry *inquiry, const struct knot *knot)
{
    const struct job *job = inquiry->job;
    bool *counted = allocate((size_t)job->size, sizeof *counted);
    tally choices = {0}, places = {0};
    const char *which = NULL;
    vector_for_each (wait, knot->waits) {
        const struct operation *collective = disputed_by(job, *wait);
        if (!collective)
            continue;
        poll_members(job, *wait, collective->sequence, counted, &choices);
        if (!which)
            which = text("collective %s of %s", text_number(collective->sequence),
                         words_communicator(job->ranks[(*wait)->rank], collective->context));
    }

    rank_groups groups = tally_groups(&choices);
    if (groups.count == 0)
        return;
    struct finding *finding = finding_add_for_knot(inquiry, FINDING_COLLECTIVE_MISMATCH, knot);
    const struct rank_group *fewest = groups.items, *most = &groups.items[groups.count - 1];
    bool has_majority = most > fewest && most->ranks.count > most[-1].ranks.count;
    vector_for_each (group, groups) {
        vector_for_each (number, group->ranks) {
            const struct thread *thread = rank_main_thread(job->ranks[*number]);
            finding_cite(inquiry, finding, *number, thread ? thread->site : NONE);
            finding_absorb(inquiry, finding, *number, REACH_STUCK);
            if (has_majority && group == most)
                continue;
            finding_blame(inquiry, finding, *number, NONE);
            tally_add(&places, words_current_site(job->ranks[*number]), *number);
        }
    }
    finding->summary =
        text("%s to %s, but %s went to %s.", ranks_doing(&fewest->ranks, "went", "went"),
             fewest->label, ranks_named(&most->ranks), most->label);
    finding_evidence(finding, "They disagree on %s, counting from 1.", which);
    finding_list_groups(finding, tally_groups(&places), "stands at", "stand at");
    finding->advice = "Every rank of a communicator must make the same collective calls in the "
                      "same order. Look for a branch, an early return or an error path that only "
                      "some ranks take.";
}

const struct knot_analysis collective_mismatch_analysis = {recognises, report};
