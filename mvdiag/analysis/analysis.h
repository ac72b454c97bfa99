/*
 * What the analyses share. A finding about a hang holds nothing that changes while the job hangs,
 * such as how long it has lasted, so it reads the same at any time and after the job is killed.
 */
#ifndef MVDIAG_ANALYSIS_ANALYSIS_H
#define MVDIAG_ANALYSIS_ANALYSIS_H

#include "mvdiag/analysis/diagnosis.h"
#include "mvdiag/analysis/knot.h"
#include "mvdiag/analysis/passages.h"
#include "mvdiag/model/words.h"

/* How many alike things a finding spells out before it only counts them. */
enum { EXAMPLES_SHOWN = 3 };

/* A wait of this length deserves a warning. */
#define LONG_WAIT (60 * SECOND)

struct inquiry {
    const struct job *job;
    loss_list losses;
    struct wait_graph *graph;
    struct passages *passages;
    struct diagnosis diagnosis;
    VECTOR(int64_t) disputed; /* the contexts on which ranks are reported to be out of step */
};

/* Writing a finding (finding.c). Each must blame at least one rank. */

struct finding *finding_add(struct inquiry *inquiry, enum finding_kind kind,
                            enum severity severity);
/* Cites one of a rank's sites, unless that is NONE. To blame is to put it at the cause too. */
void finding_cite(const struct inquiry *inquiry, struct finding *finding, int64_t rank,
                  int64_t site);
bool finding_cites(const struct finding *finding, const struct site *site);
void finding_blame(const struct inquiry *inquiry, struct finding *finding, int64_t rank,
                   int64_t site);
/* Cites an incident's site, with the stack of the call in which it happened if that is known. */
void finding_cite_incident(struct finding *finding, const struct rank *rank,
                           const struct incident *incident);
__attribute__((format(printf, 2, 3))) void finding_evidence(struct finding *finding,
                                                            const char *format, ...);
/* Says of the first few groups "Ranks 1-3 <verb> <label>." */
void finding_list_groups(struct finding *finding, rank_groups groups, const char *singular,
                         const char *plural);
/* Folds in a rank's fate and the ranks that wait for it, so that no later analysis reports them. */
void finding_absorb(struct inquiry *inquiry, struct finding *finding, int64_t rank,
                    enum reach reach);
/* The same for every rank that is still in MPI_Init (start_up.c). */
void finding_absorb_starting(struct inquiry *inquiry, struct finding *finding);
void finding_finish(const struct inquiry *inquiry, struct finding *finding);

/* Explaining a knot of the wait-for graph. */

struct knot_analysis {
    bool (*recognises)(const struct inquiry *inquiry, const struct knot *knot);
    void (*report)(struct inquiry *inquiry, const struct knot *knot);
};

extern const struct knot_analysis collective_mismatch_analysis, throttling_analysis,
    unmatched_message_analysis, deadlock_analysis;
extern const struct knot_analysis failed_call_analysis, latent_deadlock_analysis;

/* Adds a finding that absorbs the knot: an error if it is proven, else a warning that says why. */
struct finding *finding_add_for_knot(struct inquiry *inquiry, enum finding_kind kind,
                                     const struct knot *knot);
/* Says what the first few of the knot's principals wait for. */
void finding_describe_waits(const struct inquiry *inquiry, struct finding *finding,
                            const struct knot *knot);
/* That, after blaming the principals and giving the finding its summary (deadlock.c). */
void finding_describe_knot(const struct inquiry *inquiry, struct finding *finding,
                           const struct knot *knot);
/* "the eager limit of 8,192 bytes (MV2_SMP_EAGERSIZE)". */
const char *eager_limit_words(const struct job *job, int64_t rank, int64_t peer);
/* Says so if those who wait in one of its collectives are a smaller communicator's members. */
void finding_describe_attendance(const struct inquiry *inquiry, struct finding *finding,
                                 const struct knot *knot);

/* The other analyses. */

void report_lack_of_lockable_memory(struct inquiry *inquiry);
void report_start_up(struct inquiry *inquiry);
void report_collective_checks(struct inquiry *inquiry);
void report_fatal_collectives(struct inquiry *inquiry);
void report_leftover_collectives(struct inquiry *inquiry);
void report_size_mismatches(struct inquiry *inquiry);
void report_type_mismatches(struct inquiry *inquiry);
void report_buffer_misuse(struct inquiry *inquiry);
void report_rma_sync(struct inquiry *inquiry);
void report_corruption(struct inquiry *inquiry);
void report_duplicates(struct inquiry *inquiry);
void report_invalid_calls(struct inquiry *inquiry);
void report_link_errors(struct inquiry *inquiry);
void report_restored_links(struct inquiry *inquiry);
void report_lost_messages(struct inquiry *inquiry);
void report_deaths(struct inquiry *inquiry);
void report_leftover_messages(struct inquiry *inquiry);
void report_latent_deadlocks(struct inquiry *inquiry);
void report_leaks(struct inquiry *inquiry);
void report_floods(struct inquiry *inquiry);
void report_starved_pools(struct inquiry *inquiry);
void report_growing_pools(struct inquiry *inquiry);
void report_lack_of_descriptors(struct inquiry *inquiry);
void report_stragglers(struct inquiry *inquiry);
void report_config_mismatches(struct inquiry *inquiry);

/*
 * A rank that aborts because a link's peer has died is no cause. Such ranks are set aside before
 * the deaths are reported, and afterwards added to the finding about that peer (bereaved.c).
 */
struct bereavement {
    int64_t dead, survivor;
    rank_list waiting;
};
struct bereavements {
    VECTOR(struct bereavement) list;
};
struct bereavements set_aside_bereaved(struct inquiry *inquiry);
void report_bereaved(struct inquiry *inquiry, const struct bereavements *bereavements);

/* Blames dead ranks and describes the first. `manner` is NULL for that one's own (rank_died.c). */
struct finding *finding_add_for_deaths(struct inquiry *inquiry, const rank_list *ranks,
                                       const char *manner);

/* Call it once the findings are in order. */
void reach_verdict(struct inquiry *inquiry);

/* What made MPI_Init fail, or NULL. */
const struct incident *failure_of_start_up(const struct rank *rank);
/* The failed call that aborted a rank, or NULL; and whether a size-mismatch covers a failure. */
const struct incident *died_of_call(const struct rank *rank);
bool is_truncation_error(const struct rank *rank, const struct incident *error);
/* Whether an rma-sync covers it. */
bool is_epoch_error(const struct rank *rank, const struct incident *error);

#endif
