/* The rank's one unreliable queue pair, which carries the greetings of the handshake. */
#ifndef NET_VERBS_DATAGRAM_H
#define NET_VERBS_DATAGRAM_H

#include "libmpi/net/verbs/card.h"

struct greeting {
    int32_t rank;
    uint32_t key;        /* that of the sender's card */
    uint32_t queue_pair; /* the sender's end of the connection */
    uint32_t era;        /* of that queue pair */
    bool is_ready;       /* that end can receive */
    bool wants_answer;   /* the sender does not know that the other end can */
};

/* Adds the queue pair's number to this rank's card. */
bool datagrams_start(void);
void datagrams_stop(void);

/* May be lost, even before it leaves. */
void datagram_send(struct ibv_ah *path, const struct port_card *card, struct greeting greeting);
/* For every completion of that queue pair. True if it has brought a greeting. */
bool datagram_completed(const struct ibv_wc *completion, struct greeting *greeting);

#endif
