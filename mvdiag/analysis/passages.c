#include "mvdiag/analysis/passages.h"

#include <string.h>

#include "mvdiag/load/rank_log.h"
#include "mvdiag/model/words.h"

struct passages {
    const struct job *job;
    passage_list *lists; /* by rank */
    bool *is_read;
};

struct passages *passages_new(const struct job *job)
{
    struct passages *passages = allocate(1, sizeof *passages);
    *passages = (struct passages){job, allocate((size_t)job->size, sizeof(passage_list)),
                                  allocate((size_t)job->size, sizeof(bool))};
    return passages;
}

passage_list passages_of(struct passages *passages, int64_t rank)
{
    const struct job *job = passages->job;
    if (!passages->is_read[rank] && job->ranks[rank])
        passages->lists[rank] =
            rank_log_passages(job, job->ranks[rank], PASSAGE_BUDGET / job->size);
    passages->is_read[rank] = true;
    return passages->lists[rank];
}

bool site_calls(const struct site *site, const char *call)
{
    const char *own = words_call(site);
    size_t length = strlen(call);
    return strncmp(own, call, length) == 0 && (!own[length] || strcmp(own + length, "_c") == 0);
}

bool site_call_has(const struct site *site, const char *const *words)
{
    for (; *words; words++)
        if (strstr(words_call(site), *words))
            return true;
    return false;
}
