/* Runs the analyses, causes before their possible consequences, and puts the findings in order. */
#include "mvdiag/analysis/analysis.h"

/* The first that recognises a knot explains it. The last recognises any. */
static const struct knot_analysis *const knot_analyses[] = {
    &failed_call_analysis,       &collective_mismatch_analysis, &throttling_analysis,
    &unmatched_message_analysis, &latent_deadlock_analysis,     &deadlock_analysis,
};

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[] = {
        [FINDING_SIZE_MISMATCH] = "size-mismatch",
        [FINDING_TYPE_MISMATCH] = "type-mismatch",
        [FINDING_BUFFER_MISUSE] = "buffer-misuse",
        [FINDING_RMA_SYNC] = "rma-sync",
        [FINDING_INVALID_CALL] = "invalid-call",
        [FINDING_RANK_DIED] = "rank-died",
        [FINDING_LINK_ERROR] = "link-error",
        [FINDING_CORRUPTION] = "corruption",
        [FINDING_LOST_MESSAGE] = "lost-message",
        [FINDING_UNMATCHED_MESSAGE] = "unmatched-message",
        [FINDING_COLLECTIVE_MISMATCH] = "collective-mismatch",
        [FINDING_DEADLOCK] = "deadlock",
        [FINDING_LATENT_DEADLOCK] = "latent-deadlock",
        [FINDING_LEAK] = "leak",
        [FINDING_STRAGGLER] = "straggler",
        [FINDING_CONFIG_MISMATCH] = "config-mismatch",
        [FINDING_EXHAUSTION] = "exhaustion",
    };
    return names[kind];
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {
        [SEVERITY_ERROR] = "error",
        [SEVERITY_WARNING] = "warning",
        [SEVERITY_NOTE] = "note",
    };
    return names[severity];
}

static void explain_knots_under(struct inquiry *inquiry, struct premise premise)
{
    knot_list rest = knots_find(inquiry->graph, premise);
    for (size_t index = 0; index < LENGTH_OF(knot_analyses); index++) {
        const struct knot_analysis *analysis = knot_analyses[index];
        knot_list recognised = {0}, others = {0};
        vector_for_each (knot, rest) {
            if (knot_is_explained(inquiry->graph, knot))
                continue;
            if (analysis->recognises(inquiry, knot))
                *vector_add(recognised) = *knot;
            else
                *vector_add(others) = *knot;
        }
        knot_list merged = knots_merge_alike(inquiry->job, recognised);
        vector_for_each (knot, merged)
            if (!knot_is_explained(inquiry->graph, knot))
                analysis->report(inquiry, knot);
        rest = others;
    }
}

/* First those that would be stuck without MV2_TRACE=strict, so that no latent one hides them. */
static void explain_knots(struct inquiry *inquiry, enum certainty certainty)
{
    explain_knots_under(inquiry, (struct premise){certainty, true});
    explain_knots_under(inquiry, (struct premise){certainty, false});
}

static int compare_findings(const void *first, const void *second)
{
    const struct finding *a = *(struct finding *const *)first;
    const struct finding *b = *(struct finding *const *)second;
    if (a->severity != b->severity)
        return compare_numbers(a->severity, b->severity);
    if (a->is_routine != b->is_routine)
        return compare_numbers(a->is_routine, b->is_routine);
    if (a->kind != b->kind)
        return compare_numbers(a->kind, b->kind);
    return compare_numbers(a->ranks.items[0], b->ranks.items[0]);
}

struct diagnosis diagnose(const struct job *job)
{
    struct inquiry inquiry = {
        .job = job, .losses = losses_find(job), .passages = passages_new(job)};
    inquiry.graph = wait_graph_build(job, &inquiry.losses);

    report_lack_of_lockable_memory(&inquiry);
    report_start_up(&inquiry);
    report_collective_checks(&inquiry);
    report_fatal_collectives(&inquiry);
    report_size_mismatches(&inquiry);
    report_type_mismatches(&inquiry);
    report_buffer_misuse(&inquiry);
    report_rma_sync(&inquiry);
    report_corruption(&inquiry);
    report_duplicates(&inquiry);
    report_restored_links(&inquiry);
    report_invalid_calls(&inquiry);
    report_link_errors(&inquiry);
    report_lost_messages(&inquiry);
    explain_knots(&inquiry, PROVEN);
    explain_knots(&inquiry, LIKELY);
    struct bereavements bereavements = set_aside_bereaved(&inquiry);
    report_deaths(&inquiry);
    report_bereaved(&inquiry, &bereavements);
    report_leftover_collectives(&inquiry);
    report_leftover_messages(&inquiry);
    report_latent_deadlocks(&inquiry);
    report_leaks(&inquiry);
    report_floods(&inquiry);
    report_starved_pools(&inquiry);
    report_growing_pools(&inquiry);
    report_lack_of_descriptors(&inquiry);
    report_stragglers(&inquiry);
    report_config_mismatches(&inquiry);

    vector_for_each (finding, inquiry.diagnosis.findings)
        finding_finish(&inquiry, *finding);
    vector_sort(inquiry.diagnosis.findings, compare_findings);
    reach_verdict(&inquiry);
    inquiry.diagnosis.graph = inquiry.graph;
    return inquiry.diagnosis;
}

bool diagnosis_has_error(const struct diagnosis *diagnosis)
{
    return diagnosis->findings.count && diagnosis->findings.items[0]->severity == SEVERITY_ERROR;
}
