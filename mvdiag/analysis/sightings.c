#include "mvdiag/analysis/sightings.h"

static const char *peer_place(const struct job *job, const struct incident *incident)
{
    return incident->peer == NONE ? ""
                                  : words_site(job->ranks[incident->peer], incident->peer_site);
}

sighting_groups sightings_of(const struct inquiry *inquiry, enum incident_kind kind,
                             bool (*counts)(const struct inquiry *inquiry,
                                            const struct sighting *sighting))
{
    VECTOR(struct sighting) all = {0};
    tally places = {0};
    vector_for_each (log, inquiry->job->logs) {
        vector_for_each (incident, (*log)->incidents) {
            struct sighting sighting = {*log, incident};
            if (incident->kind != kind || (counts && !counts(inquiry, &sighting)))
                continue;
            tally_add(&places,
                      text("%s %s %s", words_site(*log, incident->site),
                           words_site(*log, incident->other_site),
                           peer_place(inquiry->job, incident)),
                      (int64_t)all.count);
            *vector_add(all) = sighting;
        }
    }
    sighting_groups groups = {0};
    if (all.count == 0)
        return groups;
    rank_groups indices = tally_groups(&places);
    vector_for_each (alike, indices) {
        struct sightings group = {0};
        vector_for_each (index, alike->ranks) {
            *vector_add(group.list) = all.items[*index];
            group.count = smaller(group.count + all.items[*index].incident->count, NUMBER_MAX);
        }
        *vector_add(groups) = group;
    }
    return groups;
}

struct finding *finding_add_for_sightings(struct inquiry *inquiry, enum finding_kind kind,
                                          enum severity severity, const struct sightings *group)
{
    struct finding *finding = finding_add(inquiry, kind, severity);
    vector_for_each (sighting, group->list) {
        const struct incident *incident = sighting->incident;
        if (incident->peer != NONE)
            finding_blame(inquiry, finding, incident->peer, incident->peer_site);
        finding_blame(inquiry, finding, sighting->rank->rank, NONE);
        finding_cite_incident(finding, sighting->rank, incident);
        finding_cite(inquiry, finding, sighting->rank->rank, incident->other_site);
    }
    return finding;
}

static const char *amount_of(int64_t size, const char *datatype)
{
    return text("%s%s%s", text_count(size, "byte"), datatype ? " of " : "",
                datatype ? datatype : "");
}

void finding_describe_message(const struct job *job, struct finding *finding,
                              const struct sightings *group, const char *fate)
{
    const struct incident *incident = group->list.items->incident;
    const struct rank *receiver = group->list.items->rank;
    finding_evidence(finding, "The message, %s, was sent by %s and %s by %s.",
                     words_envelope(receiver, incident->tag, incident->context),
                     incident->peer == NONE ? "another job" : peer_place(job, incident), fate,
                     words_site(receiver, incident->site));
    finding_evidence(finding, "It had %s (protocol: %s); the receive had room for %s.",
                     amount_of(incident->size, incident->peer_datatype), incident->protocol,
                     amount_of(incident->other_size, incident->datatype));
    finding_count_sightings(finding, group);
}

void finding_count_sightings(struct finding *finding, const struct sightings *group)
{
    if (group->count > 1)
        finding_evidence(finding, "It happened %s between these places.",
                         text_count(group->count, "time"));
}
