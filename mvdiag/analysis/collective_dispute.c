#include "mvdiag/analysis/collective_dispute.h"

#include <string.h>

#include "mvdiag/load/rank_log.h"

/* How many collectives before a dispute are compared. A log's recent events hold fewer. */
enum { LOOK_BACK = 4096 };

enum { SMALLEST_WITH_MINORITY = 3 };

/* Set in the context that both groups of an intercommunicator use, each for itself. */
enum { INNER_CONTEXT = 2 };

const char collective_advice[] =
    "Every rank of a communicator must make the same collective calls, in the same order, with the "
    "same root and amount of data. Look for a branch, an early return or an error path that only "
    "some ranks take.";

/* What a rank did as one collective of a communicator. */
struct choice {
    const char *label; /* NULL if it is not known, or the rank has not come to it */
    int64_t site;
};

const char *dispute_name(const struct dispute *dispute)
{
    return text("collective number %s of %s", text_number(dispute->number),
                words_communicator(dispute->rank, dispute->context));
}

static const char *without_suffix(const char *words, const char *suffix)
{
    size_t length = strlen(words), cut = strlen(suffix);
    if (length < cut || strcmp(words + length - cut, suffix) != 0)
        return words;
    return text("%.*s", (int)(length - cut), words);
}

const char *collective_call_at(const struct rank *rank, int64_t site)
{
    const char *call = without_suffix(words_call(rank_site(rank, site)), "_c");
    const char *at = strstr(call, "_at_all");
    return at ? text("%.*s%s", (int)(at - call), call, at + strlen("_at")) : call;
}

/* The two sides of an intercommunicator name a root differently, so there it is not compared. */
static struct choice choice_at(const struct rank *rank, int64_t context, int64_t site, int64_t root)
{
    const struct communicator *communicator = rank_communicator(rank, context);
    /* A log may be taken between a new site and its first use. */
    if (!rank_site(rank, site))
        return (struct choice){NULL, NONE};
    const char *call = collective_call_at(rank, site);
    /* The root of a broadcast inside MPI_Comm_dup, say, is not the application's. */
    bool is_inner =
        strstr(call, "MPI_Comm_") || strstr(call, "MPI_File_") || strstr(call, "MPI_Cart_");
    if (root == NONE || is_inner || !communicator || communicator->remote_size > 0)
        return (struct choice){call, site};
    return (struct choice){text("%s with root %" PRId64, call, root), site};
}

/* Says whether the rank's state, without its events, tells all that is known. */
static bool choice_in_state(const struct rank *rank, int64_t context, int64_t number,
                            struct choice *choice)
{
    const struct communicator *communicator = rank_communicator(rank, context);
    const struct thread *thread = rank ? rank_main_thread(rank) : NULL;
    *choice = (struct choice){NULL, NONE};
    if (!thread || rank->stale)
        return true;
    if (communicator && communicator->collectives_begun < number) {
        if (rank_is_ending(rank))
            *choice = (struct choice){"MPI_Finalize", thread->site};
        return true;
    }
    const struct operation *open = rank_collective(rank, context, number);
    if (communicator && communicator->collectives_begun == number)
        *choice =
            choice_at(rank, context, communicator->collective_site, communicator->collective_root);
    else if (open)
        *choice = choice_at(rank, context, open->site, open->tag);
    return choice->label != NULL;
}

/* A rank's choices in the `count` collectives up to the dispute's, the latest first. */
static struct choice *history_of(const struct job *job, const struct rank *rank,
                                 const struct dispute *dispute, int64_t count)
{
    struct choice *choices = allocate((size_t)count, sizeof *choices);
    bool is_whole = true;
    for (int64_t age = 0; age < count; age++)
        is_whole &= choice_in_state(rank, dispute->context, dispute->number - age, &choices[age]);
    if (is_whole)
        return choices;
    event_list begun = rank_log_recent_events(job, rank, "collective-begin");
    vector_for_each (event, begun) {
        int64_t age = (dispute->number - event->sequence) & UINT32_MAX;
        if (event->context == dispute->context && age < count && !choices[age].label)
            choices[age] = choice_at(rank, dispute->context, event->site, event->tag);
    }
    return choices;
}

static bool choices_differ(struct choice one, struct choice other)
{
    return one.label && other.label && strcmp(one.label, other.label) != 0;
}

bool dispute_is_over_calls(const struct job *job, const struct dispute *dispute)
{
    return choices_differ(*history_of(job, dispute->rank, dispute, 1),
                          *history_of(job, dispute->other, dispute, 1));
}

static int64_t span_of(const struct dispute *dispute)
{
    return larger(smaller(dispute->number, LOOK_BACK), 1);
}

void dispute_go_back(const struct job *job, struct dispute *dispute)
{
    int64_t age = span_of(dispute);
    const struct choice *mine = history_of(job, dispute->rank, dispute, age),
                        *theirs = history_of(job, dispute->other, dispute, age);
    while (--age > 0 && !choices_differ(mine[age], theirs[age]))
        continue;
    dispute->number -= age;
}

void dispute_settle(struct inquiry *inquiry, const struct dispute *dispute)
{
    if (!dispute_is_settled(inquiry, dispute->context))
        *vector_add(inquiry->disputed) = dispute->context;
}

bool dispute_is_settled(const struct inquiry *inquiry, int64_t context)
{
    vector_for_each (disputed, inquiry->disputed)
        if (*disputed == context)
            return true;
    return false;
}

struct poll poll_new(const struct job *job)
{
    return (struct poll){.sites = allocate((size_t)job->size, sizeof(int64_t))};
}

static void count_member(const struct job *job, struct poll *poll, const struct dispute *dispute,
                         int64_t member)
{
    if (poll->sites[member])
        return;
    struct choice choice = *history_of(job, job->ranks[member], dispute, 1);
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

void poll_members(const struct job *job, struct poll *poll, const struct dispute *dispute)
{
    count_member(job, poll, dispute, dispute->rank->rank);
    if (dispute->other)
        count_member(job, poll, dispute, dispute->other->rank);
    member_span peers = rank_peers(dispute->rank, dispute->context);
    count_members(job, poll, dispute, peers);
    /* The members of one that has been freed are those who have its context in their histories. */
    if (!rank_communicator(dispute->rank, dispute->context) && !(dispute->context & INNER_CONTEXT))
        vector_for_each (log, job->logs)
            count_member(job, poll, dispute, (*log)->rank);
    /* On an intercommunicator, a remote rank's peers are this rank's own group. */
    if (peers.count && !span_contains(peers, dispute->rank->rank))
        count_members(job, poll, dispute,
                      rank_peers(job->ranks[peers.items->first_peer], dispute->context));
}

/*
 * A rank that skips one of several like calls differs in its calls only at the end of them. The
 * places tell where it began, though calls from different places are legal.
 */
static void describe_earlier_places(const struct inquiry *inquiry, struct finding *finding,
                                    const struct dispute *dispute)
{
    const struct rank *rank = dispute->rank, *other = dispute->other;
    int64_t span = span_of(dispute), age = 0;
    const struct choice *mine = history_of(inquiry->job, rank, dispute, span),
                        *theirs = history_of(inquiry->job, other, dispute, span);
    while (age + 1 < span && mine[age + 1].label && theirs[age + 1].label &&
           strcmp(words_site(rank, mine[age + 1].site), words_site(other, theirs[age + 1].site)) !=
               0)
        age++;
    if (age == 0) {
        if (span > 1 && !(mine[1].label && theirs[1].label))
            finding_evidence(finding, "The calls before it are no longer in the logs.");
        return;
    }
    finding_cite(inquiry, finding, rank->rank, mine[age].site);
    finding_cite(inquiry, finding, other->rank, theirs[age].site);
    finding_evidence(finding,
                     "It may have begun at number %s: since then they have called from different "
                     "places, rank %" PRId64 " first %s and rank %" PRId64 " %s.",
                     text_number(dispute->number - age), rank->rank,
                     words_site(rank, mine[age].site), other->rank,
                     words_site(other, theirs[age].site));
}

/* How a rank came to finalize early is in its callers, if they are not just main. */
static void describe_stack(struct finding *finding, const struct rank *rank)
{
    const char *stack = words_stack(rank);
    if (strchr(stack, '<'))
        finding_evidence(finding, "The stack of rank %" PRId64 ": %s.", rank->rank, stack);
}

/* A label stands for all the forms of a file access, of which the reader knows only those used. */
static const char *call_of_camp(const struct job *job, const struct poll *poll,
                                const struct rank_group *camp)
{
    int64_t first = camp->ranks.items[0];
    return strstr(camp->label, "MPI_File_")
               ? words_call(rank_site(job->ranks[first], poll->sites[first]))
               : camp->label;
}

void poll_describe_camps(struct inquiry *inquiry, struct finding *finding, struct poll *poll,
                         const struct dispute *dispute)
{
    rank_groups groups = tally_groups(&poll->choices);
    const struct rank_group *fewest = groups.items, *most = &groups.items[groups.count - 1];
    bool has_majority = most->ranks.count > most[-1].ranks.count;
    const struct rank *leaver = NULL;
    tally places = {0};
    vector_for_each (group, groups) {
        if (strcmp(group->label, "MPI_Finalize") == 0)
            leaver = inquiry->job->ranks[group->ranks.items[0]];
        vector_for_each (number, group->ranks) {
            int64_t site = poll->sites[*number];
            finding_cite(inquiry, finding, *number, site);
            if (!has_majority || group != most)
                finding_blame(inquiry, finding, *number, NONE);
            if (inquiry->graph->nodes.items[*number].stuck[LIKELY])
                finding_absorb(inquiry, finding, *number, REACH_STUCK);
            tally_add(&places, words_site(inquiry->job->ranks[*number], site), *number);
        }
    }
    finding->summary =
        text("%s %s where %s called %s.", ranks_doing(&fewest->ranks, "called", "called"),
             call_of_camp(inquiry->job, poll, fewest), ranks_named(&most->ranks),
             call_of_camp(inquiry->job, poll, most));
    finding_evidence(finding, "They disagree on %s.", dispute_name(dispute));
    finding_list_groups(finding, tally_groups(&places), "called", "called");
    if (leaver)
        describe_stack(finding, leaver);
    if (dispute->other)
        describe_earlier_places(inquiry, finding, dispute);
    dispute_settle(inquiry, dispute);
}

rank_list dispute_majority(const struct job *job, const struct dispute *dispute)
{
    struct poll poll = poll_new(job);
    poll_members(job, &poll, dispute);
    tally digests = {0};
    vector_for_each (member, poll.choices) {
        event_list begun =
            rank_log_recent_events(job, job->ranks[member->rank], "collective-begin");
        int64_t digest = NONE;
        vector_for_each (event, begun)
            if (event->context == dispute->context &&
                event->sequence == (dispute->number & UINT32_MAX))
                digest = event->other_size;
        if (digest != NONE)
            tally_add(&digests, text("%" PRId64, digest), member->rank);
    }
    size_t known = digests.count;
    if (known < SMALLEST_WITH_MINORITY)
        return (rank_list){0};
    rank_groups groups = tally_groups(&digests);
    rank_list most = groups.items[groups.count - 1].ranks;
    return 2 * most.count > known ? most : (rank_list){0};
}

bool dispute_describe_origin(struct inquiry *inquiry, struct finding *finding,
                             struct dispute dispute)
{
    if (!dispute.other)
        return false;
    dispute_go_back(inquiry->job, &dispute);
    if (!dispute_is_over_calls(inquiry->job, &dispute))
        return false;
    struct poll poll = poll_new(inquiry->job);
    poll_members(inquiry->job, &poll, &dispute);
    poll_describe_camps(inquiry, finding, &poll, &dispute);
    return true;
}
