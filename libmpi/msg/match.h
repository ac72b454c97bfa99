/* The posted and unexpected queues of each context, which keep MPI's order of matching. */
#ifndef MSG_MATCH_H
#define MSG_MATCH_H

#include "libmpi/msg/transfer.h"
#include "libmpi/msg/wire.h"

/* A message that came before its receive. */
struct arrival {
    struct message message; /* in use once a matched probe has taken it */
    struct list link;
    struct peer *peer;
    uint64_t sequence;
    struct header header;
    struct handshake handshake; /* of an offer */
    int64_t filled;             /* bytes of an eager message that are here */
    char payload[];
};

struct match_queues {
    uint64_t context;
    struct list posted;     /* of struct transfer */
    struct list unexpected; /* of struct arrival */
    struct match_queues *next_in_bucket;
    int channels; /* open on it: two, when a rank is both ends of a partitioned transfer */
};

extern INTERNAL struct match_queues *match_recent;

/* Finds or makes a context's queues; NULL if memory has run out. */
struct match_queues *match_look_up(uint64_t context);

static inline struct match_queues *match_queues_of(uint64_t context)
{
    return likely(match_recent->context == context) ? match_recent : match_look_up(context);
}

/* Frees the queues with their last channel, unless messages that nobody received are left in them
 * to be reported. */
void match_close(struct match_queues *queues);

void match_describe(void);
void match_stop(void);

static ALWAYS_INLINE bool match_accepts(int rank, int tag, const struct header *header)
{
    return (tag == header->envelope.tag || tag == TAG_ANY) &&
           (rank == header->envelope.rank || rank == RANK_ANY);
}

/* The oldest receive that accepts the message, or NULL. */
static ALWAYS_INLINE struct transfer *match_posted(struct match_queues *queues,
                                                   const struct header *header)
{
    list_for_each (link, &queues->posted) {
        struct transfer *receive = container_of(link, struct transfer, link);
        if (match_accepts(receive->rank, receive->tag, header))
            return receive;
    }
    return NULL;
}

/* The oldest message that such a receive accepts, or NULL. */
static ALWAYS_INLINE struct arrival *match_unexpected(struct match_queues *queues, int rank,
                                                      int tag)
{
    list_for_each (link, &queues->unexpected) {
        struct arrival *arrival = container_of(link, struct arrival, link);
        if (match_accepts(rank, tag, &arrival->header))
            return arrival;
    }
    return NULL;
}

#endif
