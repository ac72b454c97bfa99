/* `rma-sync`: calls that a window's epochs do not allow, and accesses that conflict. */
#include <string.h>

#include "mvdiag/analysis/sightings.h"
#include "mvdiag/analysis/windows.h"

/* The value of MPI_ERR_RMA_SYNC in the library's ABI. */
enum { ERROR_RMA_SYNC = 50 };

bool is_epoch_error(const struct rank *rank, const struct incident *error)
{
    if (error->tag != ERROR_RMA_SYNC)
        return false;
    vector_for_each (incident, rank->incidents)
        if (incident->kind == INCIDENT_EPOCH_REFUSAL && incident->site == error->site)
            return true;
    return false;
}

static bool was_fatal(const struct inquiry *inquiry, const struct sighting *sighting)
{
    (void)inquiry;
    const struct incident *error = died_of_call(sighting->rank);
    return error && error->tag == ERROR_RMA_SYNC && error->site == sighting->incident->site;
}

static bool was_returned(const struct inquiry *inquiry, const struct sighting *sighting)
{
    return !was_fatal(inquiry, sighting);
}

/* A window that has been freed is no longer in the log. */
static const char *window_of(const struct rank *rank, const struct incident *incident)
{
    return rank_communicator(rank, incident->context) ? words_communicator(rank, incident->context)
                                                      : "the window";
}

/* What a call that the library gave as an epoch's other end did to it. */
static const char *role_of(const struct rank *rank, const struct incident *incident)
{
    static const char *const closing[] = {"MPI_Win_complete", "MPI_Win_unlock",
                                          "MPI_Win_unlock_all", "MPI_Win_wait", "MPI_Win_test"};
    const char *call = words_call(rank_site(rank, incident->other_site));
    for (size_t index = 0; index < LENGTH_OF(closing); index++)
        if (strcmp(call, closing[index]) == 0)
            return "The last epoch was closed";
    if (strcmp(call, "MPI_Win_fence") == 0 && incident->peer_site == NONE)
        return "The last synchronisation was";
    return incident->kind == INCIDENT_EPOCH_RISK ? "That epoch was opened" : "The epoch was opened";
}

static struct finding *add_for_epoch(struct inquiry *inquiry, const struct sightings *group,
                                     enum severity severity)
{
    struct finding *finding = finding_add_for_sightings(inquiry, FINDING_RMA_SYNC, severity, group);
    const struct rank *rank = group->list.items->rank;
    const struct incident *incident = group->list.items->incident;
    ranks_tidy(&finding->ranks);
    finding->summary = text("%s %s, but %s.", ranks_doing(&finding->ranks, "called", "called"),
                            words_site(rank, incident->site), incident->text);
    const char *window = window_of(rank, incident);
    if (incident->other_site == NONE)
        finding_evidence(finding, "Rank %" PRId64 " had never opened such an epoch on %s.",
                         rank->rank, window);
    else
        finding_evidence(finding, "%s by %s, on %s.", role_of(rank, incident),
                         words_site(rank, incident->other_site), window);
    if (incident->peer_site != NONE)
        finding_evidence(finding, "Its first operation was %s.",
                         words_site(rank, incident->peer_site));
    if (group->count > (int64_t)finding->ranks.count)
        finding_count_sightings(finding, group);
    finding->advice = "Put each access inside one epoch, and close that before opening another, "
                      "freeing the window or finalizing: fence and fence, start and complete, post "
                      "and wait, or lock and unlock.";
    return finding;
}

static void report_refusals(struct inquiry *inquiry)
{
    sighting_groups fatal = sightings_of(inquiry, INCIDENT_EPOCH_REFUSAL, was_fatal);
    vector_for_each (group, fatal) {
        struct finding *finding = add_for_epoch(inquiry, group, SEVERITY_ERROR);
        finding_evidence(finding, "The call failed with MPI_ERR_RMA_SYNC, which ended the job.");
        vector_for_each (sighting, group->list)
            finding_absorb(inquiry, finding, sighting->rank->rank, REACH_ALL);
    }
    sighting_groups returned = sightings_of(inquiry, INCIDENT_EPOCH_REFUSAL, was_returned);
    vector_for_each (group, returned)
        finding_evidence(add_for_epoch(inquiry, group, SEVERITY_WARNING),
                         "The call did nothing, and returned MPI_ERR_RMA_SYNC.");
}

/* Whether anybody waits for a lock or a notice on the window. */
static bool is_window_awaited(const struct job *job, int64_t context)
{
    vector_for_each (log, job->logs)
        vector_for_each (operation, (*log)->operations)
            if (operation_is_on_window(operation) && operation->context == context &&
                operation->thread != NONE && operation->stage == STAGE_UNMATCHED &&
                rank_is_waiting(*log))
                return true;
    return false;
}

static void report_faults(struct inquiry *inquiry)
{
    sighting_groups faults = sightings_of(inquiry, INCIDENT_EPOCH_FAULT, NULL);
    vector_for_each (group, faults) {
        struct finding *finding = add_for_epoch(inquiry, group, SEVERITY_ERROR);
        if (!is_window_awaited(inquiry->job, group->list.items->incident->context))
            continue;
        vector_for_each (sighting, group->list)
            if (rank_is_ending(sighting->rank))
                finding_absorb(inquiry, finding, sighting->rank->rank, REACH_STUCK);
    }
    sighting_groups risks = sightings_of(inquiry, INCIDENT_EPOCH_RISK, NULL);
    vector_for_each (group, risks)
        add_for_epoch(inquiry, group, SEVERITY_WARNING)->advice =
            "By the standard the two fences then enclose an epoch, which overlaps the other. Give "
            "the first MPI_MODE_NOSUCCEED, or use MPI_Barrier where no epoch is meant.";
}

/* One of the two calls of a conflict. */
struct party {
    int64_t rank, site;
};

static struct party first_party(const struct job *job, const struct incident *incident)
{
    return (struct party){incident->tag < job->size ? incident->tag : NONE, incident->other_site};
}

static struct party second_party(const struct incident *incident)
{
    return (struct party){incident->peer, incident->peer_site};
}

static const char *place_of(const struct job *job, struct party party)
{
    if (party.rank == NONE)
        return "a call";
    const struct rank *rank = job->ranks[party.rank];
    bool is_store = strcmp(words_call(rank_site(rank, party.site)), "MPI_Win_fence") == 0;
    return text("%s%s", is_store ? "a store after " : "", words_site(rank, party.site));
}

static const char *party_words(const struct job *job, struct party party)
{
    return text("%s on %s", place_of(job, party),
                party.rank == NONE ? "another job" : words_peer(party.rank));
}

static void report_conflict(struct inquiry *inquiry, const struct sightings *group)
{
    const struct job *job = inquiry->job;
    const struct rank *rank = group->list.items->rank;
    const struct incident *example = group->list.items->incident;
    bool is_proven = example->kind == INCIDENT_CONFLICT;
    struct finding *finding =
        finding_add(inquiry, FINDING_RMA_SYNC, is_proven ? SEVERITY_ERROR : SEVERITY_WARNING);
    vector_for_each (sighting, group->list) {
        struct party parties[] = {first_party(job, sighting->incident),
                                  second_party(sighting->incident)};
        for (size_t index = 0; index < LENGTH_OF(parties); index++)
            if (parties[index].rank == NONE)
                finding_blame(inquiry, finding, sighting->rank->rank, NONE);
            else
                finding_blame(inquiry, finding, parties[index].rank, parties[index].site);
    }
    finding->summary =
        text("Two accesses to the same bytes of a window %s: %s, and %s.",
             is_proven ? "are not synchronised" : "may not be synchronised",
             party_words(job, first_party(job, example)), party_words(job, second_party(example)));
    finding_evidence(finding, "They overlap by %s of rank %" PRId64 "'s part of %s.",
                     text_count(example->size, "byte"), example->other_size,
                     window_of(rank, example));
    finding_evidence(finding, "%s", example->text);
    finding_evidence(finding, "Nothing on the window parted them before %s on rank %" PRId64 ".",
                     words_site(rank, example->site), rank->rank);
    finding_count_sightings(finding, group);
    finding->advice =
        "The result is undefined. Complete one before the other begins, with a fence, "
        "a flush or a new epoch; or make both accumulations with one operation.";
}

static void report_conflicts(struct inquiry *inquiry)
{
    const struct job *job = inquiry->job;
    VECTOR(struct sighting) all = {0};
    tally places = {0};
    vector_for_each (log, job->logs) {
        vector_for_each (incident, (*log)->incidents) {
            if (incident->kind != INCIDENT_CONFLICT && incident->kind != INCIDENT_CONFLICT_RISK)
                continue;
            const char *first = place_of(job, first_party(job, incident));
            const char *second = place_of(job, second_party(incident));
            bool in_order = strcmp(first, second) < 0;
            tally_add(&places,
                      text("%d %s %s", incident->kind, in_order ? first : second,
                           in_order ? second : first),
                      (int64_t)all.count);
            *vector_add(all) = (struct sighting){*log, incident};
        }
    }
    if (all.count == 0)
        return;
    rank_groups indices = tally_groups(&places);
    vector_for_each (alike, indices) {
        struct sightings group = {0};
        vector_for_each (index, alike->ranks) {
            *vector_add(group.list) = all.items[*index];
            group.count = smaller(group.count + all.items[*index].incident->count, NUMBER_MAX);
        }
        if (group.list.count > 0)
            report_conflict(inquiry, &group);
    }
}

void report_rma_sync(struct inquiry *inquiry)
{
    report_refusals(inquiry);
    report_faults(inquiry);
    report_conflicts(inquiry);
}
