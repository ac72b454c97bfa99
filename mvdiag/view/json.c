#include "mvdiag/view/json.h"

#include <jansson.h>
#include <stdio.h>

enum { JSON_FORMAT = 1 };

/* All strings are valid UTF-8 by now, so with this allocator no call of jansson's can fail. */
static void *allocate_bytes(size_t size)
{
    return allocate(size, 1);
}

static void keep(void *memory)
{
    (void)memory;
}

static json_t *array_of_ranks(const rank_list *ranks)
{
    json_t *array = json_array();
    vector_for_each (rank, *ranks)
        json_array_append_new(array, json_integer(*rank));
    return array;
}

static json_t *array_of_texts(const text_list *texts)
{
    json_t *array = json_array();
    vector_for_each (item, *texts)
        json_array_append_new(array, json_string(*item));
    return array;
}

static json_t *number_or_null(int64_t number)
{
    return number == NONE ? json_null() : json_integer(number);
}

static json_t *object_of_citation(const struct citation *citation)
{
    const struct site *site = citation->site;
    return json_pack("{sI ss? ss? ss? so ss? so}", "rank", (json_int_t)citation->rank, "call",
                     site->call, "function", site->function, "file", site->file, "line",
                     number_or_null(site->line), "module", site->module, "offset",
                     number_or_null(site->offset));
}

static json_t *object_of_finding(const struct finding *finding)
{
    json_t *sites = json_array();
    vector_for_each (citation, finding->sites)
        json_array_append_new(sites, object_of_citation(citation));
    return json_pack("{ss ss ss so so so so ss}", "kind", finding_kind_name(finding->kind),
                     "severity", severity_name(finding->severity), "summary", finding->summary,
                     "ranks", array_of_ranks(&finding->ranks), "waiting",
                     array_of_ranks(&finding->waiting), "sites", sites, "evidence",
                     array_of_texts(&finding->evidence), "advice", finding->advice);
}

void json_print_diagnosis(const struct job *job, const struct diagnosis *diagnosis)
{
    json_set_alloc_funcs(allocate_bytes, keep);
    json_t *findings = json_array();
    vector_for_each (finding, diagnosis->findings)
        json_array_append_new(findings, object_of_finding(*finding));
    json_t *whole = json_pack("{si ss ss sI ss so so}", "format", JSON_FORMAT, "job", job->name,
                              "folder", text_made_safe(job->folder), "size", (json_int_t)job->size,
                              "state", job_state_name(job->state), "log_problems",
                              array_of_texts(&job->problems), "findings", findings);
    json_dumpf(whole, stdout, 0);
    putchar('\n');
}
