/* `size-mismatch`: a message longer than its receive. One finding for each pair of places. */
#include "mvdiag/analysis/analysis.h"

struct truncation {
    const struct rank *receiver;
    const struct incident *incident;
};

static void describe(const struct job *job, struct finding *finding, const struct truncation *first,
                     int64_t count)
{
    const struct incident *incident = first->incident;
    const struct rank *receiver = first->receiver;
    finding->summary =
        text("Rank %" PRId64 " sent %s to rank %" PRId64 ", whose %s has room for "
             "only %s.",
             incident->peer, text_count(incident->size, "byte"), receiver->rank,
             words_call(rank_site(receiver, incident->site)), text_number(incident->other_size));
    finding_evidence(finding, "The message, %s, was sent by %s and cut short by %s.",
                     words_envelope(receiver, incident->tag, incident->context),
                     words_site(job->ranks[incident->peer], incident->peer_site),
                     words_site(receiver, incident->site));
    if (count > 1)
        finding_evidence(finding, "It happened %s between these places.",
                         text_count(count, "time"));
    finding->advice = "Make the count and the datatype agree at both ends, or find the size first "
                      "with MPI_Probe and MPI_Get_count.";
}

void report_size_mismatches(struct inquiry *inquiry)
{
    const struct job *job = inquiry->job;
    VECTOR(struct truncation) all = {0};
    tally places = {0};
    vector_for_each (log, job->logs) {
        vector_for_each (incident, (*log)->incidents) {
            if (incident->kind != INCIDENT_TRUNCATION || incident->peer == NONE ||
                (context_is_collective(incident->context) &&
                 wait_graph_is_explained(inquiry->graph, (*log)->rank)))
                continue;
            tally_add(&places,
                      text("%s %s", words_site(*log, incident->site),
                           words_site(job->ranks[incident->peer], incident->peer_site)),
                      (int64_t)all.count);
            *vector_add(all) = (struct truncation){*log, incident};
        }
    }
    if (all.count == 0)
        return;

    rank_groups groups = tally_groups(&places);
    vector_for_each (group, groups) {
        struct finding *finding = finding_add(inquiry, FINDING_SIZE_MISMATCH, SEVERITY_ERROR);
        int64_t count = 0;
        vector_for_each (index, group->ranks) {
            const struct rank *receiver = all.items[*index].receiver;
            const struct incident *incident = all.items[*index].incident;
            finding_blame(inquiry, finding, incident->peer, incident->peer_site);
            finding_blame(inquiry, finding, receiver->rank, incident->site);
            if (died_of_call(receiver) && is_truncation_error(receiver, died_of_call(receiver)))
                finding_absorb(inquiry, finding, receiver->rank, REACH_ALL);
            count = smaller(count + incident->count, NUMBER_MAX);
        }
        describe(job, finding, &all.items[group->ranks.items[0]], count);
    }
}
