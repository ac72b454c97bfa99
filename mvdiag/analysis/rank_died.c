/* `rank-died`: a rank that crashed or aborted, or that ended while others lived on waiting. */
#include <string.h>

#include "mvdiag/analysis/analysis.h"

/* When a whole job is killed, its ranks are seen to go within this of one another. */
#define SAME_BLOW SECOND

static int64_t last_seen_alive(const struct rank *rank)
{
    return rank->alive == 1 ? rank->known_at : rank->ended_at;
}

/* The stalled rank that is known to have lived longest. */
static const struct rank *last_survivor(const struct job *job)
{
    const struct rank *last = NULL;
    vector_for_each (log, job->logs)
        if (rank_is_stalled(*log) && last_seen_alive(*log) != NONE &&
            (!last || last_seen_alive(*log) + (*log)->wall_offset >
                          last_seen_alive(last) + last->wall_offset))
            last = *log;
    return last;
}

static bool left_others_waiting(const struct inquiry *inquiry, const struct rank *rank,
                                const struct rank *survivor)
{
    return rank->alive == 0 && rank->phase != PHASE_FINALIZED && rank->ended_at != NONE &&
           survivor &&
           is_later(survivor, last_seen_alive(survivor), rank, rank->ended_at + SAME_BLOW) &&
           wait_graph_is_awaited(inquiry->graph, rank->rank);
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
    finding->advice = rank_crashed(rank)
                          ? "Start from that rank's own output and its last call."
                          : "Look for an exit on an error path in that rank's output, and for a "
                            "kill for lack of memory in its host's system log.";
}

void report_deaths(struct inquiry *inquiry)
{
    const struct job *job = inquiry->job;
    const struct rank *survivor = last_survivor(job);
    tally deaths = {0};
    vector_for_each (log, job->logs)
        if (!wait_graph_is_explained(inquiry->graph, (*log)->rank) &&
            (rank_crashed(*log) || left_others_waiting(inquiry, *log, survivor)))
            tally_add(&deaths, manner_of_death(*log), (*log)->rank);

    rank_groups groups = tally_groups(&deaths);
    vector_for_each (group, groups) {
        struct finding *finding = finding_add(inquiry, FINDING_RANK_DIED, SEVERITY_ERROR);
        vector_for_each (number, group->ranks) {
            const struct thread *thread = rank_main_thread(job->ranks[*number]);
            finding_blame(inquiry, finding, *number, thread ? thread->site : NONE);
            finding_absorb(inquiry, finding, *number, REACH_ALL);
        }
        finding->summary = text("%s.", ranks_doing(&group->ranks, group->label, group->label));
        describe(finding, job->ranks[group->ranks.items[0]]);
    }
}
