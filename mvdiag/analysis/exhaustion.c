/* `exhaustion`: a pool that ran out. It is an error only when a proven hang rests on it. */
#include <string.h>

#include "mvdiag/analysis/analysis.h"
#include "mvdiag/load/rank_log.h"

#define UNEXPECTED_POOL "unexpected bytes"

/* Starvation below these is ordinary flow control. */
#define LONG_STARVATION SECOND
enum {
    SUBSTANTIAL_SHARE = 10, /* one part in so many of the rank's working time */
    MANY_STARVATIONS = 100, /* when a fallback brings them on */
};

static const struct edge *throttled_send(const struct knot *knot)
{
    vector_for_each (wait, knot->waits)
        if ((*wait)->operation->kind == OPERATION_SEND &&
            (*wait)->operation->protocol == PROTOCOL_THROTTLED)
            return *wait;
    return NULL;
}

static bool recognises(const struct inquiry *inquiry, const struct knot *knot)
{
    (void)inquiry;
    return throttled_send(knot) != NULL;
}

static const char *setting_of(const struct pool *pool)
{
    return pool && pool->setting && *pool->setting ? pool->setting : "its limit";
}

static void describe_flood(const struct job *job, struct finding *finding, const struct rank *rank)
{
    const struct ledger *worst = NULL;
    vector_for_each (range, rank->ledger)
        if (range->arrived - range->matched > (worst ? worst->arrived - worst->matched : 0))
            worst = range;
    if (!worst)
        return;
    const struct rank *sender = job->ranks[worst->first_peer];
    finding_evidence(
        finding, "Rank %" PRId64 " holds %s from rank %" PRId64 " that it has not received%s.",
        rank->rank, text_count(worst->arrived - worst->matched, "message"), worst->first_peer,
        sender ? text(", the latest from %s",
                      words_site(sender, rank_ledger(sender, rank->rank)->last_site))
               : "");
}

static void report_throttling(struct inquiry *inquiry, const struct knot *knot)
{
    const struct job *job = inquiry->job;
    const struct edge *send = throttled_send(knot);
    const struct rank *receiver = job->ranks[send->operation->peer];
    const struct pool *pool = rank_pool(receiver, UNEXPECTED_POOL);
    struct finding *finding = finding_add_for_knot(inquiry, FINDING_EXHAUSTION, knot);
    finding_blame(inquiry, finding, send->rank, send->operation->site);
    vector_for_each (wait, knot->waits)
        if (ranks_contain(&knot->principals, (*wait)->rank))
            finding_blame(inquiry, finding, (*wait)->rank, (*wait)->thread->site);
    finding->summary = text("Rank %" PRId64 " has no room for more unreceived messages, so rank "
                            "%" PRId64 " waits in %s for a receive that never comes.",
                            receiver->rank, send->rank, words_current_call(job->ranks[send->rank]));
    if (pool)
        finding_evidence(finding, "Rank %" PRId64 " buffers %s of them, and %s allows %s.",
                         receiver->rank, text_count(pool->in_use, "byte"), setting_of(pool),
                         text_number(pool->size_limit));
    describe_flood(job, finding, receiver);
    finding_describe_waits(inquiry, finding, knot);
    finding->advice = text("The program relies on MPI to buffer its sends. Post the receives "
                           "earlier, or send with MPI_Isend; raising %s puts off the hang.",
                           setting_of(pool));
}

const struct knot_analysis throttling_analysis = {recognises, report_throttling};

struct shortage {
    const struct rank *rank;
    const struct pool *pool;
    int64_t ongoing; /* how long it has been starved, if it still is and that is holding it up */
};

static bool is_at_limit(const struct pool *pool)
{
    return pool->size_limit > 0 && pool->peak >= pool->size_limit;
}

static bool is_unexpected(const struct pool *pool)
{
    return strcmp(pool->name, UNEXPECTED_POOL) == 0;
}

/* Either end of a message may be the one to find that the fast path fails. */
static const struct incident *fallback_of(const struct rank *rank)
{
    if (!rank)
        return NULL;
    vector_for_each (incident, rank->incidents)
        if (incident_retreats_to_r3(incident))
            return incident;
    return NULL;
}

static const struct rank *rank_that_fell_back(const struct job *job,
                                              const struct shortage *shortage)
{
    int64_t peer = shortage->pool->starved_peer;
    if (fallback_of(shortage->rank))
        return shortage->rank;
    return peer != NONE && fallback_of(job->ranks[peer]) ? job->ranks[peer] : NULL;
}

static bool is_substantial(const struct job *job, const struct shortage *shortage)
{
    const struct pool *pool = shortage->pool;
    if (pool->starvations <= 0)
        return false;
    if (shortage->ongoing || is_at_limit(pool))
        return true;
    int64_t working = shortage->rank->unchanged_since - shortage->rank->started_at;
    if (pool->starved_time >= larger(working / SUBSTANTIAL_SHARE, LONG_STARVATION))
        return true;
    return pool->starvations >= MANY_STARVATIONS && rank_that_fell_back(job, shortage);
}

static struct shortage shortage_of(const struct rank *rank, const struct pool *pool)
{
    int64_t ongoing = pool->starved_since == NONE ? 0 : rank->known_at - pool->starved_since;
    bool holds_up = is_unexpected(pool) ? rank->phase != PHASE_FINALIZED : rank_is_stalled(rank);
    return (struct shortage){rank, pool, holds_up && ongoing >= LONG_STARVATION ? ongoing : 0};
}

static void describe_growth(const struct job *job, struct finding *finding,
                            const struct shortage *shortage)
{
    enum { STEPS_SHOWN = 4 };
    const struct rank *rank = shortage->rank;
    event_list all = rank_log_events(job, rank, "pool-growth"), steps = {0};
    vector_for_each (event, all)
        if (strcmp(event->detail, shortage->pool->name) == 0)
            *vector_add(steps) = *event;
    const char *story = NULL;
    size_t shown = (size_t)smaller((int64_t)steps.count, STEPS_SHOWN);
    for (size_t index = 0; index < shown; index++) {
        const struct event *step =
            &steps.items[index ? index * (steps.count - 1) / (shown - 1) : 0];
        const char *words = text("%s after %s", text_number(step->size),
                                 text_duration(step->time - rank->started_at));
        story = story ? text("%s, %s", story, words) : words;
    }
    if (story)
        finding_evidence(finding, "The pool's size over time: %s.", story);
}

/* Blames the peers that hold the vbufs for which a rank still waits. */
static void blame_holders(struct inquiry *inquiry, struct finding *finding,
                          const struct shortage *shortage, tally *holders)
{
    const struct pool *pool = shortage->pool;
    int64_t enough = pool->in_use >= pool->size_limit && is_at_limit(pool) ? 1 : pool->peer_limit;
    vector_for_each (range, shortage->rank->ledger) {
        for (int64_t peer = range->first_peer;
             range->vbufs_held >= larger(enough, 1) && peer <= range->last_peer; peer++) {
            const struct rank *holder = inquiry->job->ranks[peer];
            const struct thread *thread = rank_main_thread(holder);
            const char *where = "";
            if (holder && holder->stopped)
                where = " while stopped by a signal";
            else if (thread && thread->state == THREAD_OUTSIDE)
                where = text(" while outside MPI, since %s", words_current_site(holder));
            tally_add(holders, text("%s%s", text_count(range->vbufs_held, "vbuf"), where), peer);
            finding_blame(inquiry, finding, peer, thread ? thread->site : NONE);
            finding_absorb(inquiry, finding, peer, REACH_ALL);
        }
    }
}

static const char *advice_on_vbufs(const struct shortage *shortage, bool fell_back)
{
    if (shortage->ongoing)
        return text("The sends go on once the holders call MPI again, so find out what keeps them. "
                    "Raising %s lets a sender run further ahead.",
                    setting_of(shortage->pool));
    return text("This only costs time. Raise %s, or for large messages MV2_VBUF_TOTAL_SIZE, to "
                "keep more data in flight.%s",
                setting_of(shortage->pool),
                fell_back ? " Buffers in ordinary memory, with cross-memory attach allowed, need "
                            "no copying through vbufs."
                          : "");
}

static void describe_vbufs(struct inquiry *inquiry, struct finding *finding,
                           const struct shortage *worst)
{
    const struct rank *rank = worst->rank, *fallen = rank_that_fell_back(inquiry->job, worst);
    const struct pool *pool = worst->pool;
    finding->summary =
        text("%s %s: %s.",
             worst->ongoing ? ranks_doing(&finding->ranks, "is waiting for", "are waiting for")
                            : ranks_doing(&finding->ranks, "had to wait for", "had to wait for"),
             pool->name,
             is_at_limit(pool) ? text("the pool reached its limit of %s (%s)",
                                      text_number(pool->size_limit), setting_of(pool))
                               : text("one peer may hold only %s, its share of %s",
                                      text_number(pool->peer_limit), setting_of(pool)));
    finding_evidence(
        finding, "Rank %" PRId64 " was starved %s, for %s in all, last in %s%s.", rank->rank,
        text_count(pool->starvations, "time"), text_duration(pool->starved_time + worst->ongoing),
        words_site(rank, pool->starved_site),
        pool->starved_peer == NONE ? "" : text(", sending to %s", words_peer(pool->starved_peer)));
    finding_evidence(finding, "It has %s of %s, of which at most %s were in use.",
                     text_count(pool->allocated, "vbuf"), text_count(pool->unit_size, "byte"),
                     text_number(pool->peak));
    describe_growth(inquiry->job, finding, worst);
    if (fallen)
        finding_evidence(finding, "Why R3, according to rank %" PRId64 ": %s.", fallen->rank,
                         fallback_of(fallen)->text);
    finding->advice = advice_on_vbufs(worst, fallen != NULL);
}

static void describe_unexpected(struct inquiry *inquiry, struct finding *finding,
                                const struct shortage *worst)
{
    const struct pool *pool = worst->pool;
    finding->summary = text("%s more unreceived messages than %s allows, so their senders %s wait.",
                            worst->ongoing ? ranks_doing(&finding->ranks, "has", "have")
                                           : ranks_doing(&finding->ranks, "had", "had"),
                            setting_of(pool), worst->ongoing ? "must" : "had to");
    finding_evidence(finding,
                     "Rank %" PRId64 " buffered up to %s against a limit of %s, and was over it "
                     "for %s in all.",
                     worst->rank->rank, text_count(pool->peak, "byte"),
                     text_number(pool->size_limit),
                     text_duration(pool->starved_time + worst->ongoing));
    if (worst->ongoing)
        describe_flood(inquiry->job, finding, worst->rank);
    finding->advice = text("The senders are outrunning this receiver. Post receives earlier, "
                           "synchronise now and then, or raise %s.",
                           setting_of(pool));
}

static void report_pool(struct inquiry *inquiry, const char *name, const rank_list *ranks)
{
    const struct job *job = inquiry->job;
    VECTOR(struct shortage) shortages = {0};
    struct shortage worst = {0};
    vector_for_each (number, *ranks) {
        struct shortage shortage =
            shortage_of(job->ranks[*number], rank_pool(job->ranks[*number], name));
        *vector_add(shortages) = shortage;
        if (!worst.pool || shortage.ongoing + shortage.pool->starved_time >
                               worst.ongoing + worst.pool->starved_time)
            worst = shortage;
    }
    if (!worst.pool)
        return;
    struct finding *finding =
        finding_add(inquiry, FINDING_EXHAUSTION, worst.ongoing ? SEVERITY_WARNING : SEVERITY_NOTE);
    vector_for_each (shortage, shortages)
        finding_blame(inquiry, finding, shortage->rank->rank, shortage->pool->starved_site);
    if (is_unexpected(worst.pool)) {
        describe_unexpected(inquiry, finding, &worst);
        return;
    }
    describe_vbufs(inquiry, finding, &worst);
    tally holders = {0};
    vector_for_each (shortage, shortages)
        if (shortage->ongoing)
            blame_holders(inquiry, finding, shortage, &holders);
    finding_list_groups(finding, tally_groups(&holders), "holds", "each hold");
}

void report_starved_pools(struct inquiry *inquiry)
{
    /* Those that are starved now, and those that were. */
    tally pools[2] = {0};
    vector_for_each (log, inquiry->job->logs) {
        if (wait_graph_is_explained(inquiry->graph, (*log)->rank))
            continue;
        vector_for_each (pool, (*log)->pools) {
            struct shortage shortage = shortage_of(*log, pool);
            if (is_substantial(inquiry->job, &shortage))
                tally_add(&pools[shortage.ongoing == 0], pool->name, (*log)->rank);
        }
    }
    for (size_t index = 0; index < LENGTH_OF(pools); index++) {
        rank_groups groups = tally_groups(&pools[index]);
        vector_for_each (group, groups)
            report_pool(inquiry, group->label, &group->ranks);
    }
}
