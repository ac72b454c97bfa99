/*
 * The two pools of registered buffers. A send holds its vbuf, and one of the peer's credits, until
 * the peer's adapter has acknowledged it. Receive vbufs all lie in the shared receive queue; while
 * that is empty the adapter makes senders wait.
 */
#ifndef NET_VERBS_VBUF_H
#define NET_VERBS_VBUF_H

#include "libmpi/net/transport.h"
#include "libmpi/net/verbs/adapter.h"

struct pinned_vbuf {
    struct pinned_vbuf *next;
    uint32_t key;
    _Alignas(uint64_t) char header[PACKET_HEADER_SIZE];
    char data[];
};

extern INTERNAL struct ibv_srq *shared_receives;
extern INTERNAL size_t vbuf_size; /* of the data; less than was asked if memory is short */

/* The most receives that may ever be posted. */
int64_t vbufs_most_receives(void);

bool vbufs_start(void);
/* Tells the user if the pools had to shrink, and shows them on the board. */
void vbufs_announce(void);
void vbufs_stop(void);

/* SENT if send_vbuf_take may be called for that peer. */
enum send_result send_vbuf_check(const struct board_peer *holder);
struct pinned_vbuf *send_vbuf_take(struct board_peer *holder);
void send_vbuf_return(struct pinned_vbuf *vbuf, struct board_peer *holder);

/* Gives a receive vbuf back to the shared queue. */
void receive_vbuf_post(struct pinned_vbuf *vbuf);
/* The shared queue has fallen below its low mark. */
void vbufs_ran_low(void);

#endif
