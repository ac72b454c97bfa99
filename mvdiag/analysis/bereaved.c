/* Ranks that aborted because the peer of one of their links had died. That peer is the cause. */
#include "mvdiag/analysis/analysis.h"
#include "mvdiag/analysis/link_fault.h"

/* The rank whose death ended this one, or NONE. */
static int64_t mourned_by(const struct job *job, int64_t number)
{
    const struct rank *rank = job->ranks[number];
    const struct incident *failure = rank ? died_of_link(rank) : NULL;
    const struct link *link = failure ? rank_unquiet_link(rank, failure->peer) : NULL;
    return link && link_lost_its_peer(rank, link, job->ranks[link->peer]) ? link->peer : NONE;
}

/* One abort breaks further links, so follow the chain back. */
static int64_t first_to_die(const struct job *job, int64_t survivor)
{
    int64_t dead = mourned_by(job, survivor);
    for (int64_t steps = 0; dead != NONE && steps < job->size; steps++) {
        int64_t earlier = mourned_by(job, dead);
        if (earlier == NONE)
            return dead;
        dead = earlier;
    }
    return NONE;
}

static int compare_bereavements(const void *a, const void *b)
{
    return compare_numbers(((const struct bereavement *)a)->dead,
                           ((const struct bereavement *)b)->dead);
}

struct bereavements set_aside_bereaved(struct inquiry *inquiry)
{
    struct bereavements all = {0};
    vector_for_each (log, inquiry->job->logs) {
        int64_t dead = first_to_die(inquiry->job, (*log)->rank);
        if (dead == NONE || wait_graph_is_explained(inquiry->graph, (*log)->rank))
            continue;
        struct bereavement *added = vector_add(all.list);
        *added = (struct bereavement){.dead = dead, .survivor = (*log)->rank};
        wait_graph_explain(inquiry->graph, added->survivor, REACH_ALL, &added->waiting);
    }
    vector_sort(all.list, compare_bereavements);
    return all;
}

static struct finding *error_that_blames(const struct inquiry *inquiry, int64_t number)
{
    vector_for_each (finding, inquiry->diagnosis.findings)
        vector_for_each (rank, (*finding)->ranks)
            if (*rank == number && (*finding)->severity == SEVERITY_ERROR)
                return *finding;
    return NULL;
}

void report_bereaved(struct inquiry *inquiry, const struct bereavements *bereavements)
{
    const struct bereavement *all = bereavements->list.items;
    for (size_t index = 0; index < bereavements->list.count;) {
        int64_t dead = all[index].dead;
        struct finding *finding = error_that_blames(inquiry, dead);
        /* With those who waited for it gone too, only their links may tell of this death. */
        if (!finding)
            finding = finding_add_for_deaths(inquiry, &(rank_list){&dead, 1}, NULL);
        rank_list survivors = {0};
        for (; index < bereavements->list.count && all[index].dead == dead; index++) {
            *vector_add(survivors) = all[index].survivor;
            vector_for_each (waiter, all[index].waiting)
                *vector_add(finding->waiting) = *waiter;
        }
        ranks_tidy(&survivors);
        finding_evidence(finding, "%s only because links broke when rank %" PRId64 " ended.",
                         ranks_doing(&survivors, "aborted", "aborted"), dead);
    }
}
