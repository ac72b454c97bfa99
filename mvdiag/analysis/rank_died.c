/* `rank-died`: a rank that crashed or aborted, or that ended while others lived on waiting. */
#include <string.h>

#include "mvdiag/analysis/analysis.h"

/*
 * When a whole job is killed, its ranks go in one unbroken run that lasts less than SAME_BLOW. When
 * a launcher ends a job because a rank has died, it leaves a lull after that death.
 */
#define SAME_BLOW SECOND
#define LULL (150 * MILLISECOND)

struct death {
    const struct rank *rank;
    int64_t margin; /* by which another must have outlived it */
};

static bool has_died(const struct rank *rank)
{
    return rank->alive == 0 && rank->phase != PHASE_FINALIZED && rank->ended_at != NONE;
}

static int64_t age_at_death(const struct rank *rank)
{
    return rank->ended_at - larger(rank->fence_left_at, rank->started_at);
}

static int compare_times(const void *a, const void *b)
{
    return compare_numbers(*(const int64_t *)a, *(const int64_t *)b);
}

/* The age of the last to die before the first lull that was followed by more deaths. */
static int64_t start_of_lull(const struct job *job)
{
    VECTOR(int64_t) ages = {0};
    vector_for_each (log, job->logs)
        if (has_died(*log))
            *vector_add(ages) = age_at_death(*log);
    vector_sort(ages, compare_times);
    for (size_t index = 1; index < ages.count; index++)
        if (ages.items[index] - ages.items[index - 1] >= LULL)
            return ages.items[index - 1];
    return INT64_MIN;
}

static bool outlived(const struct rank *waiter, const void *data)
{
    const struct death *death = data;
    return is_later(waiter, waiter->alive == 1 ? waiter->known_at : waiter->ended_at, death->rank,
                    death->rank->ended_at + death->margin);
}

static bool left_others_waiting(const struct inquiry *inquiry, const struct rank *rank,
                                int64_t lull)
{
    if (!has_died(rank))
        return false;
    struct death death = {rank, age_at_death(rank) <= lull ? LULL : SAME_BLOW};
    return wait_graph_is_awaited(inquiry->graph, rank->rank, outlived, &death);
}

static const char *manner_of_death(const struct rank *rank)
{
    if (rank->fatal_signal > 0)
        return text("died of signal %" PRId64 " (%s)", rank->fatal_signal,
                    strsignal((int)rank->fatal_signal));
    if (rank->phase == PHASE_ABORTED)
        return text("aborted the job with status %" PRId64, rank->abort_status);
    return "ended without finishing MPI_Finalize";
}

/* The application's innermost frame at a crash outside MPI; otherwise the latest MPI call. */
static int64_t place_of_death(const struct rank *rank)
{
    const struct thread *thread = rank_main_thread(rank);
    if (!thread)
        return NONE;
    if (thread->tid != rank->fatal_tid || thread->state != THREAD_OUTSIDE)
        return thread->site;
    vector_for_each (frame, rank->frames) {
        const struct site *site = rank_site(rank, frame->site);
        if (frame->thread == thread->id && site && site->module && !site_is_in_libc(site))
            return frame->site;
    }
    return thread->site;
}

static void describe(struct finding *finding, const struct rank *rank)
{
    const struct thread *thread = rank_main_thread(rank);
    vector_for_each (incident, rank->incidents)
        if (incident->kind == INCIDENT_FATAL)
            finding_evidence(finding, "Rank %" PRId64 ": %s", rank->rank, incident->text);
    finding_evidence(finding, "Rank %" PRId64 " was process %" PRId64 " on %s%s.", rank->rank,
                     rank->pid, rank->host,
                     rank->resident_bytes > 0
                         ? text(", last seen using %s MiB", text_number(rank->resident_bytes >> 20))
                         : "");
    if (thread && thread->site != NONE)
        finding_evidence(finding, "Its last known MPI call was %s.", words_current_site(rank));
    if (rank_crashed(rank) && *words_stack(rank))
        finding_evidence(finding, "Its stack: %s.", words_stack(rank));
    finding->advice =
        rank->fatal_tid > 0
            ? "Start from that place; MV2_DEBUG_CORESIZE=unlimited lets the rank leave a core file."
        : rank_crashed(rank)
            ? "Start from that rank's own output and its last call."
            : "Look for a crash, or an exit on an error path, in that rank's output, and for a "
              "kill for lack of memory in its host's system log.";
}

void report_deaths(struct inquiry *inquiry)
{
    const struct job *job = inquiry->job;
    int64_t lull = start_of_lull(job);
    tally deaths = {0};
    vector_for_each (log, job->logs)
        if (!wait_graph_is_explained(inquiry->graph, (*log)->rank) &&
            (rank_crashed(*log) || left_others_waiting(inquiry, *log, lull)))
            tally_add(&deaths, manner_of_death(*log), (*log)->rank);

    rank_groups groups = tally_groups(&deaths);
    vector_for_each (group, groups) {
        struct finding *finding = finding_add(inquiry, FINDING_RANK_DIED, SEVERITY_ERROR);
        vector_for_each (number, group->ranks) {
            finding_blame(inquiry, finding, *number, place_of_death(job->ranks[*number]));
            finding_absorb(inquiry, finding, *number, REACH_ALL);
        }
        finding->summary = text("%s.", ranks_doing(&group->ranks, group->label, group->label));
        describe(finding, job->ranks[group->ranks.items[0]]);
    }
}
