/*
 * `collective-mismatch`: ranks made different calls as the same collective of a communicator, and
 * hung or aborted over it. MPI_Finalize is the last collective of every communicator. Making a
 * persistent collective counts as one; starting it does not, as ranks may do that in any order.
 */
#include <string.h>

#include "mvdiag/analysis/analysis.h"
#include "mvdiag/load/rank_log.h"

/* Unlike collectives can complete against each other, so the first to differ may lie behind. */
enum { LOOK_BACK = 4 };

/* What a rank did as one collective of a communicator. */
struct choice {
    const char *label; /* NULL if it is not known, or the rank has not come to it */
    int64_t site;
};

struct dispute {
    const struct rank *rank, *other; /* two that disagree; `other` may be NULL */
    int64_t context, number;
};

static int64_t collectives_begun(const struct rank *rank, int64_t context)
{
    const struct communicator *communicator = rank_communicator(rank, context);
    return communicator ? communicator->collectives_begun : NONE;
}

static bool ends_with(const char *words, const char *end)
{
    size_t length = strlen(words);
    return length >= strlen(end) && strcmp(words + length - strlen(end), end) == 0;
}

/* A call and its large-count form match each other. */
static const char *call_at(const struct rank *rank, int64_t site)
{
    const char *call = words_call(rank_site(rank, site));
    return ends_with(call, "_c") ? text("%.*s", (int)(strlen(call) - strlen("_c")), call) : call;
}

/* The two sides of an intercommunicator name a root differently, so there it is not compared. */
static struct choice choice_at(const struct rank *rank, const struct communicator *communicator,
                               int64_t site, int64_t root)
{
    if (communicator && communicator->remote_size > 0)
        root = NONE;
    const char *call = call_at(rank, site);
    return (struct choice){root == NONE ? call : text("%s with root %" PRId64, call, root), site};
}

static struct choice choice_of(const struct job *job, const struct rank *rank, int64_t context,
                               int64_t number)
{
    const struct communicator *communicator = rank_communicator(rank, context);
    const struct thread *thread = rank_main_thread(rank);
    struct choice choice = {NULL, NONE};
    if (!thread || rank->stale)
        return choice;
    if (communicator && communicator->collectives_begun < number)
        return rank_is_ending(rank) ? (struct choice){"MPI_Finalize", thread->site} : choice;
    if (communicator && communicator->collectives_begun == number)
        return choice_at(rank, communicator, communicator->collective_site,
                         communicator->collective_root);
    const struct operation *open = rank_collective(rank, context, number);
    if (open)
        return choice_at(rank, communicator, open->site, open->tag);
    event_list begun = rank_log_recent_events(job, rank, "collective-begin");
    vector_for_each (event, begun)
        if (event->context == context && event->sequence == (number & UINT32_MAX))
            choice = choice_at(rank, communicator, event->site, event->tag);
    return choice;
}

static bool choices_differ(const struct job *job, const struct dispute *dispute, int64_t number)
{
    const char *mine = choice_of(job, dispute->rank, dispute->context, number).label;
    const char *theirs = choice_of(job, dispute->other, dispute->context, number).label;
    return mine && theirs && strcmp(mine, theirs) != 0;
}

static bool is_persistent(const struct dispute *dispute)
{
    const struct operation *open =
        rank_collective(dispute->rank, dispute->context, dispute->number);
    return open && ends_with(call_at(dispute->rank, open->site), "_init");
}

/* Whether the other rank has done all that it ever will in the collective. */
static bool is_done_with(const struct dispute *dispute)
{
    const struct rank *other = dispute->other;
    if (other->phase == PHASE_FINALIZED)
        return true;
    if (rank_collective(other, dispute->context, dispute->number))
        return false;
    if (rank_is_ending(other) && !rank_is_ending(dispute->rank))
        return true;
    return !is_persistent(dispute) && collectives_begun(other, dispute->context) >= dispute->number;
}

/* Whether a firm wait inside a collective is for a rank that will never take part in it. */
static bool shows_dispute(const struct job *job, const struct edge *wait, struct dispute *dispute)
{
    const struct operation *collective = wait->collective;
    if (!collective || wait->operation->peer == NONE)
        return false;
    *dispute = (struct dispute){job->ranks[wait->rank], job->ranks[wait->operation->peer],
                                context_base(collective->context), collective->sequence};
    return is_done_with(dispute) || choices_differ(job, dispute, dispute->number);
}

static bool recognises(const struct inquiry *inquiry, const struct knot *knot)
{
    struct dispute dispute;
    vector_for_each (wait, knot->waits)
        if (shows_dispute(inquiry->job, *wait, &dispute))
            return true;
    return false;
}

static void go_back_to_divergence(const struct job *job, struct dispute *dispute)
{
    for (int64_t number = larger(dispute->number - LOOK_BACK, 1); number < dispute->number;
         number++)
        if (choices_differ(job, dispute, number))
            dispute->number = number;
}

struct poll {
    tally choices;
    int64_t *sites; /* by rank; 0 until it has been counted */
};

static void count_member(const struct job *job, struct poll *poll, const struct dispute *dispute,
                         int64_t member)
{
    if (poll->sites[member])
        return;
    struct choice choice = choice_of(job, job->ranks[member], dispute->context, dispute->number);
    if (choice.label) {
        poll->sites[member] = choice.site ? choice.site : NONE;
        tally_add(&poll->choices, choice.label, member);
    }
}

static void count_members(const struct job *job, struct poll *poll, const struct dispute *dispute,
                          member_span members)
{
    vector_for_each (range, members)
        for (int64_t index = 0; index < range->count; index++)
            count_member(job, poll, dispute, range->first_peer + index * range->stride);
}

static void poll_members(const struct job *job, struct poll *poll, const struct dispute *dispute)
{
    count_member(job, poll, dispute, dispute->rank->rank);
    if (dispute->other)
        count_member(job, poll, dispute, dispute->other->rank);
    member_span peers = rank_peers(dispute->rank, dispute->context);
    count_members(job, poll, dispute, peers);
    /* On an intercommunicator, a remote rank's peers are this rank's own group. */
    if (peers.count && !span_contains(peers, dispute->rank->rank))
        count_members(job, poll, dispute,
                      rank_peers(job->ranks[peers.items->first_peer], dispute->context));
}

static const char *name_of(const struct dispute *dispute)
{
    return text("collective number %s of %s", text_number(dispute->number),
                words_communicator(dispute->rank, dispute->context));
}

/* Blames all but the largest group, or all if none is the largest. */
static void describe_camps(struct inquiry *inquiry, struct finding *finding, struct poll *poll,
                           rank_groups groups, const struct dispute *dispute)
{
    const struct rank_group *fewest = groups.items, *most = &groups.items[groups.count - 1];
    bool has_majority = most->ranks.count > most[-1].ranks.count;
    tally places = {0};
    vector_for_each (group, groups) {
        vector_for_each (number, group->ranks) {
            int64_t site = poll->sites[*number];
            finding_cite(inquiry, finding, *number, site);
            if (!has_majority || group != most)
                finding_blame(inquiry, finding, *number, NONE);
            finding_absorb(inquiry, finding, *number, REACH_STUCK);
            tally_add(&places, words_site(inquiry->job->ranks[*number], site), *number);
        }
    }
    finding->summary =
        text("%s %s where %s called %s.", ranks_doing(&fewest->ranks, "called", "called"),
             fewest->label, ranks_named(&most->ranks), most->label);
    finding_evidence(finding, "They disagree on %s.", name_of(dispute));
    finding_list_groups(finding, tally_groups(&places), "called", "called");
}

/* The calls look alike, or are no longer known, yet one rank is done with it and another is not. */
static void describe_desertion(struct inquiry *inquiry, struct finding *finding,
                               const struct dispute *dispute)
{
    const struct rank *ends[] = {dispute->rank, dispute->other};
    for (size_t index = 0; index < LENGTH_OF(ends); index++) {
        const struct thread *thread = rank_main_thread(ends[index]);
        finding_blame(inquiry, finding, ends[index]->rank, thread ? thread->site : NONE);
    }
    finding->summary =
        text("Rank %" PRId64 " waits in %s for rank %" PRId64 ", which has gone past it.",
             ends[0]->rank, words_current_call(ends[0]), ends[1]->rank);
    finding_evidence(finding, "It is %s, and rank %" PRId64 " has since called %s.",
                     name_of(dispute), ends[1]->rank, words_current_site(ends[1]));
}

/* Both ranks made the persistent collective, and one has ended while the other needs it. */
static void describe_missing_start(struct inquiry *inquiry, struct finding *finding,
                                   const struct dispute *dispute)
{
    const struct rank *other = dispute->other;
    const struct thread *thread = rank_main_thread(other);
    finding_blame(inquiry, finding, other->rank, thread ? thread->site : NONE);
    finding->summary = text("Rank %" PRId64 " called MPI_Finalize, but rank %" PRId64
                            " has started a persistent collective that still needs it.",
                            other->rank, dispute->rank->rank);
    finding_evidence(finding, "It was made as %s. Every rank must start it equally often.",
                     name_of(dispute));
}

static const char advice[] = "Every rank of a communicator must make the same collective calls, in "
                             "the same order, with the same root and amount of data. Look for a "
                             "branch, an early return or an error path that only some ranks take.";

/* Where the ranks of a dispute made, started and wait for the collective, if those places differ.
 */
static void cite_waits(struct inquiry *inquiry, struct finding *finding, const struct knot *knot)
{
    tally places = {0};
    int64_t previous = NONE;
    vector_for_each (item, knot->waits) {
        const struct edge *wait = *item;
        struct dispute dispute;
        if (!wait->collective || wait->rank == previous ||
            wait->collective->site == wait->thread->site ||
            !shows_dispute(inquiry->job, wait, &dispute))
            continue;
        previous = wait->rank;
        finding_cite(inquiry, finding, wait->rank, wait->collective->site);
        finding_cite(inquiry, finding, wait->rank, wait->operation->site);
        if (wait->collective->thread != wait->thread->id)
            continue;
        finding_cite(inquiry, finding, wait->rank, wait->thread->site);
        tally_add(&places,
                  text("in %s, for %s", words_site(dispute.rank, wait->thread->site),
                       words_site(dispute.rank, wait->collective->site)),
                  wait->rank);
    }
    finding_list_groups(finding, tally_groups(&places), "waits", "wait");
}

static void report(struct inquiry *inquiry, const struct knot *knot)
{
    const struct job *job = inquiry->job;
    struct poll poll = {.sites = allocate((size_t)job->size, sizeof(int64_t))};
    struct dispute first = {0}, dispute;
    bool *polled = allocate((size_t)job->size, sizeof *polled);
    vector_for_each (wait, knot->waits) {
        int64_t rank = (*wait)->rank;
        if (polled[rank] || poll.sites[rank] || !shows_dispute(job, *wait, &dispute))
            continue;
        polled[rank] = true;
        go_back_to_divergence(job, &dispute);
        poll_members(job, &poll, &dispute);
        if (!first.rank)
            first = dispute;
    }
    if (!first.rank || !first.other)
        return;
    struct finding *finding = finding_add_for_knot(inquiry, FINDING_COLLECTIVE_MISMATCH, knot);
    rank_groups groups = tally_groups(&poll.choices);
    if (groups.count > 1)
        describe_camps(inquiry, finding, &poll, groups, &first);
    else if (is_persistent(&first) && rank_is_ending(first.other))
        describe_missing_start(inquiry, finding, &first);
    else
        describe_desertion(inquiry, finding, &first);
    cite_waits(inquiry, finding, knot);
    finding->advice = advice;
}

const struct knot_analysis collective_mismatch_analysis = {recognises, report};

/* The collective in which a rank met a fatal error. */
static bool died_in_collective(const struct rank *rank, struct dispute *dispute)
{
    const struct incident *error = died_of_call(rank);
    int found = 0;
    vector_for_each (communicator, rank->communicators) {
        if (!error || communicator->collective_site != error->site)
            continue;
        *dispute =
            (struct dispute){rank, NULL, communicator->context, communicator->collectives_begun};
        found++;
    }
    return found == 1;
}

void report_fatal_collectives(struct inquiry *inquiry)
{
    const struct job *job = inquiry->job;
    struct poll poll = {.sites = allocate((size_t)job->size, sizeof(int64_t))};
    vector_for_each (log, job->logs) {
        struct dispute dispute;
        if (poll.sites[(*log)->rank] || !died_in_collective(*log, &dispute))
            continue;
        poll.choices = (tally){0};
        poll_members(job, &poll, &dispute);
        rank_groups groups = tally_groups(&poll.choices);
        if (groups.count < 2)
            continue;
        struct finding *finding = finding_add(inquiry, FINDING_COLLECTIVE_MISMATCH, SEVERITY_ERROR);
        vector_for_each (entry, poll.choices)
            finding_absorb(inquiry, finding, entry->rank, REACH_ALL);
        describe_camps(inquiry, finding, &poll, groups, &dispute);
        finding_evidence(finding, "Rank %" PRId64 " ended the job over it: %s", (*log)->rank,
                         died_of_call(*log)->text);
        finding->advice = advice;
    }
}
