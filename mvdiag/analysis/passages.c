#include "mvdiag/analysis/passages.h"

#include <string.h>

#include "mvdiag/load/rank_log.h"
#include "mvdiag/model/words.h"

enum { GREATEST_EFFORT = 1 << 18 };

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

/* From one of its events on, a rank may have heard of the receive. */
struct news {
    int64_t rank, number;
};

struct spread {
    struct passages *passages;
    VECTOR(struct news) heard; /* each is earlier than those before it for the same rank */
    int64_t effort;            /* events looked at */
};

static int64_t heard_at(struct spread *spread, int64_t rank)
{
    int64_t number = NUMBER_MAX;
    spread->effort += (int64_t)spread->heard.count;
    vector_for_each (news, spread->heard)
        if (news->rank == rank)
            number = news->number;
    return number;
}

static void deliver(struct spread *spread, int64_t sender, const struct passage *send)
{
    int64_t known = heard_at(spread, send->peer);
    passage_list theirs = passages_of(spread->passages, send->peer);
    vector_for_each (passage, theirs) {
        spread->effort++;
        if (passage->number >= known)
            return;
        if (passage->kind == PASSAGE_RECEIVE && passage->peer == sender &&
            passage->sequence >= send->sequence) {
            *vector_add(spread->heard) = (struct news){send->peer, passage->number};
            return;
        }
    }
}

/* Only the first send to each peer matters. */
static void pass_on(struct spread *spread, struct news news)
{
    passage_list own = passages_of(spread->passages, news.rank);
    rank_list told = {0};
    spread->effort += (int64_t)own.count;
    vector_for_each (send, own) {
        if (send->kind != PASSAGE_SEND || send->number < news.number || send->peer == NONE ||
            send->peer >= spread->passages->job->size || ranks_contain(&told, send->peer) ||
            spread->effort > GREATEST_EFFORT)
            continue;
        *vector_add(told) = send->peer;
        ranks_tidy(&told);
        deliver(spread, news.rank, send);
    }
}

/* The first event of a kind that concerns a message, or NULL. */
static const struct passage *find(passage_list passages, enum passage_kind kind, int64_t peer,
                                  int64_t sequence)
{
    vector_for_each (passage, passages)
        if (passage->kind == kind && passage->peer == peer &&
            passage->sequence == (sequence & UINT32_MAX))
            return passage;
    return NULL;
}

bool passages_are_concurrent(struct passages *passages, int64_t rank, const struct passage *receive,
                             const struct operation *message)
{
    const struct passage *send =
        find(passages_of(passages, message->peer), PASSAGE_SEND, rank, message->sequence);
    if (!send)
        return false;
    const struct passage *completion = find(passages_of(passages, rank), PASSAGE_RECEIVE_COMPLETION,
                                            receive->peer, receive->sequence);
    struct spread spread = {.passages = passages};
    *vector_add(spread.heard) = (struct news){rank, (completion ? completion : receive)->number};
    for (size_t next = 0; next < spread.heard.count && spread.effort <= GREATEST_EFFORT; next++)
        pass_on(&spread, spread.heard.items[next]);
    return spread.effort <= GREATEST_EFFORT && heard_at(&spread, message->peer) > send->number;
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
