/* What the analyses make of a job. This is all that the views see of them. */
#ifndef MVDIAG_ANALYSIS_DIAGNOSIS_H
#define MVDIAG_ANALYSIS_DIAGNOSIS_H

#include "mvdiag/model/stack.h"

enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE };

/* Within one severity, findings are listed in this order. */
enum finding_kind {
    FINDING_SIZE_MISMATCH,
    FINDING_TYPE_MISMATCH,
    FINDING_BUFFER_MISUSE,
    FINDING_RMA_SYNC,
    FINDING_INVALID_CALL,
    FINDING_RANK_DIED,
    FINDING_LINK_ERROR,
    FINDING_CORRUPTION,
    FINDING_LOST_MESSAGE,
    FINDING_UNMATCHED_MESSAGE,
    FINDING_COLLECTIVE_MISMATCH,
    FINDING_DEADLOCK,
    FINDING_LATENT_DEADLOCK,
    FINDING_LEAK,
    FINDING_STRAGGLER,
    FINDING_CONFIG_MISMATCH,
    FINDING_EXHAUSTION,
};

struct citation {
    int64_t rank;
    const struct site *site;
    struct callers callers;
    int64_t user; /* as callers_find_user gives it */
};

struct finding {
    enum finding_kind kind;
    enum severity severity;
    bool is_routine; /* so it comes last among those of its severity */
    const char *summary, *advice;
    rank_list ranks;               /* at the cause */
    rank_list waiting;             /* merely held up by it */
    VECTOR(struct citation) sites; /* each place once */
    text_list evidence;
};

/* docs/diagnosis.md says what each means. */
enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_HUNG, /* proven: some ranks can never move again */
    VERDICT_LIKELY_HUNG,
    VERDICT_FAILED,
    VERDICT_KILLED,
    VERDICT_FINISHED,
    VERDICT_PROGRESSING,
    VERDICT_WAITING,
    VERDICT_QUIET,
};

struct diagnosis {
    enum verdict verdict;
    const char *verdict_evidence;
    int64_t hung_for; /* in a hang, proven or likely: for how long no rank in it has changed */
    VECTOR(struct finding *) findings; /* the root cause first */
    const struct wait_graph *graph;    /* views see it through wait_picture.h */
};

struct diagnosis diagnose(const struct job *job);
bool diagnosis_has_error(const struct diagnosis *diagnosis);

const char *finding_kind_name(enum finding_kind kind);
const char *verdict_name(enum verdict verdict);
const char *severity_name(enum severity severity);

#endif
