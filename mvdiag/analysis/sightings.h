/* Incidents of one kind, in groups that concern the same places in the code. */
#ifndef MVDIAG_ANALYSIS_SIGHTINGS_H
#define MVDIAG_ANALYSIS_SIGHTINGS_H

#include "mvdiag/analysis/analysis.h"

struct sighting {
    const struct rank *rank;
    const struct incident *incident;
};

struct sightings {
    VECTOR(struct sighting) list; /* never empty */
    int64_t count;                /* of occurrences */
};
typedef VECTOR(struct sightings) sighting_groups;

/* `counts` may be NULL, to take them all. */
sighting_groups sightings_of(const struct inquiry *inquiry, enum incident_kind kind,
                             bool (*counts)(const struct inquiry *inquiry,
                                            const struct sighting *sighting));

/* Adds a finding that blames the ranks and their peers, at all the incidents' sites. */
struct finding *finding_add_for_sightings(struct inquiry *inquiry, enum finding_kind kind,
                                          enum severity severity, const struct sightings *group);

/* Describes the first one's message, from both ends. `fate` is as in "cut short". */
void finding_describe_message(const struct job *job, struct finding *finding,
                              const struct sightings *group, const char *fate);
void finding_count_sightings(struct finding *finding, const struct sightings *group);

#endif
