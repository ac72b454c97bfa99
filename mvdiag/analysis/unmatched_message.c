/* `unmatched-message`: a message that arrived and that no receive takes. */
#include "mvdiag/analysis/analysis.h"

/* The receives of one rank that are tried against its queue; this bounds the cost. */
enum { RECEIVES_TRIED = 64 };

/* From the most to the least telling. */
enum difference { OTHER_TAG, OTHER_COMMUNICATOR, OTHER_SOURCE, UNRELATED };

struct near_miss {
    const struct rank *receiver;
    const struct operation *receive, *message;
    enum difference difference;
};
typedef VECTOR(struct near_miss) near_miss_list;

static bool is_user_message(const struct operation *operation)
{
    return operation->kind == OPERATION_UNEXPECTED && operation->peer != NONE &&
           !context_is_collective(operation->context);
}

static bool is_open_receive(const struct operation *operation)
{
    return (operation->kind == OPERATION_RECEIVE || operation->kind == OPERATION_PROBE) &&
           operation->stage == STAGE_UNMATCHED && !context_is_collective(operation->context);
}

static enum difference difference_of(const struct operation *receive,
                                     const struct operation *message)
{
    bool tag = receive->tag != NONE && receive->tag != message->tag;
    bool source = receive->peer != NONE && receive->peer != message->peer;
    bool communicator = receive->context != message->context;
    bool fits = receive->kind == OPERATION_PROBE || message->size <= receive->size;
    if (!fits || tag + source + communicator != 1)
        return UNRELATED;
    return tag ? OTHER_TAG : communicator ? OTHER_COMMUNICATOR : OTHER_SOURCE;
}

static struct near_miss nearest_message(const struct rank *rank, const struct operation *receive)
{
    struct near_miss best = {rank, receive, NULL, UNRELATED};
    bool several_sources = false;
    vector_for_each (message, rank->operations) {
        enum difference difference =
            is_user_message(message) ? difference_of(receive, message) : UNRELATED;
        if (difference < best.difference)
            best = (struct near_miss){rank, receive, message, difference};
        else if (difference == OTHER_SOURCE && best.message)
            several_sources |= message->peer != best.message->peer;
    }
    /* That is a loop over sources, held up by the one that has not sent: no mistake in itself. */
    if (best.difference == OTHER_SOURCE && several_sources)
        best.difference = UNRELATED;
    return best;
}

/* The best near miss of each rank in the knot that has one. */
static near_miss_list near_misses_in(const struct job *job, const struct knot *knot)
{
    near_miss_list found = {0};
    struct near_miss *last = NULL;
    int64_t rank = NONE, tried = 0;
    vector_for_each (item, knot->waits) {
        const struct edge *wait = *item;
        if (wait->rank != rank) {
            rank = wait->rank;
            tried = 0;
            last = NULL;
        }
        if (!is_open_receive(wait->operation) || tried++ >= RECEIVES_TRIED)
            continue;
        struct near_miss miss = nearest_message(job->ranks[rank], wait->operation);
        if (miss.difference >= (last ? last->difference : UNRELATED))
            continue;
        if (!last)
            last = vector_add(found);
        *last = miss;
    }
    return found;
}

static bool recognises(const struct inquiry *inquiry, const struct knot *knot)
{
    return near_misses_in(inquiry->job, knot).count > 0;
}

static const char *summary_of(const struct near_miss *miss)
{
    const struct operation *receive = miss->receive, *message = miss->message;
    const char *opening = text("Rank %" PRId64 " waits in %s for", miss->receiver->rank,
                               words_current_call(miss->receiver));
    const char *sender = words_peer(message->peer);
    if (miss->difference == OTHER_TAG)
        return text("%s tag %" PRId64 ", but the message that %s sent it has tag %" PRId64, opening,
                    receive->tag, sender, message->tag);
    if (miss->difference == OTHER_SOURCE)
        return text("%s %s, but the message that it has is from %s", opening,
                    words_peer(receive->peer), sender);
    return text("%s a message on %s, but %s sent it one on %s", opening,
                words_communicator(miss->receiver, receive->context), sender,
                words_communicator(miss->receiver, message->context));
}

static void describe_message(const struct job *job, struct finding *finding,
                             const struct rank *receiver, const struct operation *message)
{
    finding_evidence(finding,
                     "Rank %" PRId64 " sent %s %s (%s). They arrived at rank %" PRId64
                     " and were never received.",
                     message->peer, text_count(message->size, "byte"),
                     words_envelope(receiver, message->tag, message->context),
                     words_site(job->ranks[message->peer], message->peer_site), receiver->rank);
}

static void describe_receive(struct finding *finding, const struct rank *receiver,
                             const struct operation *receive)
{
    finding_evidence(finding, "Rank %" PRId64 " asks for a message from %s %s (%s).",
                     receiver->rank, words_peer(receive->peer),
                     words_envelope(receiver, receive->tag, receive->context),
                     words_site(receiver, receive->site));
}

static void report(struct inquiry *inquiry, const struct knot *knot)
{
    static const char *const subjects[] = {
        [OTHER_TAG] = "tag", [OTHER_COMMUNICATOR] = "communicator", [OTHER_SOURCE] = "source"};
    near_miss_list misses = near_misses_in(inquiry->job, knot);
    const struct near_miss *first = misses.items;
    if (!first)
        return;
    struct finding *finding = finding_add_for_knot(inquiry, FINDING_UNMATCHED_MESSAGE, knot);
    vector_for_each (miss, misses) {
        finding_blame(inquiry, finding, miss->receiver->rank, miss->receive->site);
        finding_blame(inquiry, finding, miss->message->peer, miss->message->peer_site);
    }
    const char *likewise =
        misses.count > 1 ? text("; likewise %s", text_count((int64_t)misses.count - 1, "more rank"))
                         : "";
    finding->summary = text("%s%s.", summary_of(first), likewise);
    describe_message(inquiry->job, finding, first->receiver, first->message);
    describe_receive(finding, first->receiver, first->receive);
    int64_t awaited = first->receive->peer;
    if (knot->certainty == PROVEN && awaited != NONE && awaited != first->receiver->rank)
        finding_evidence(finding, "No better match will come: rank %" PRId64 " has gone on to %s.",
                         awaited, words_current_site(inquiry->job->ranks[awaited]));
    finding->advice = text("Make the send and the receive agree on the %s. If that message is "
                           "meant for a later receive, then the one awaited here was never sent, "
                           "or the two are in the wrong order.",
                           subjects[first->difference]);
}

const struct knot_analysis unmatched_message_analysis = {recognises, report};

static bool is_leftover(const struct rank *rank, const struct operation *operation)
{
    if (rank->phase != PHASE_FINALIZED || !is_user_message(operation))
        return false;
    /* The snapshot may be older than the end, but the ledger is not. */
    const struct ledger *ledger = rank_ledger(rank, operation->peer);
    return ledger->arrived > ledger->matched;
}

static void describe_leftover(const struct inquiry *inquiry, struct finding *finding,
                              const struct rank *rank, const struct operation *message)
{
    describe_message(inquiry->job, finding, rank, message);
    vector_for_each (receive, rank->operations) {
        if (is_open_receive(receive) && difference_of(receive, message) != UNRELATED) {
            describe_receive(finding, rank, receive);
            finding_cite(inquiry, finding, rank->rank, receive->site);
            return;
        }
    }
}

void report_leftover_messages(struct inquiry *inquiry)
{
    struct finding *finding = NULL;
    rank_list senders = {0}, receivers = {0};
    int64_t count = 0;
    vector_for_each (log, inquiry->job->logs) {
        const struct rank *rank = *log;
        vector_for_each (message, rank->operations) {
            if (!is_leftover(rank, message))
                continue;
            if (!finding)
                finding = finding_add(inquiry, FINDING_UNMATCHED_MESSAGE, SEVERITY_WARNING);
            size_t places = finding->sites.count;
            finding_blame(inquiry, finding, message->peer, message->peer_site);
            finding_blame(inquiry, finding, rank->rank, NONE);
            if (count == 0 || (finding->sites.count > places && places < EXAMPLES_SHOWN))
                describe_leftover(inquiry, finding, rank, message);
            count = smaller(count + larger(message->count, 1), NUMBER_MAX);
            *vector_add(senders) = message->peer;
            *vector_add(receivers) = rank->rank;
        }
    }
    if (!finding)
        return;
    ranks_tidy(&senders);
    ranks_tidy(&receivers);
    finding->summary =
        text("%s without receiving %s from %s.", ranks_doing(&receivers, "finalized", "finalized"),
             text_count(count, "message"), ranks_named(&senders));
    finding->advice = "MPI requires every message to be received before MPI_Finalize. Add the "
                      "receive or remove the send: a larger message would hang here.";
}
