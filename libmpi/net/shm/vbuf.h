/*
 * A rank's pool of shared vbufs. It grows on demand to MV2_VBUF_MAX, and no one peer may hold more
 * than its credits, so a rank that has stopped receiving cannot hold up messages to the others.
 */
#ifndef NET_SHM_VBUF_H
#define NET_SHM_VBUF_H

#include "libmpi/net/shm/segment.h"

/* `ledgers` is indexed by local rank; a peer's count of vbufs held is kept there. */
void vbuf_pool_start(struct board_peer *const *ledgers);

/* Says whether the peer may have a vbuf now, which vbuf_take then gives it. */
enum send_result vbuf_check(int holder);
segment_offset vbuf_take(int holder);
/* Fetches so much of the next vbuf from its last holder's cache, while the sender has time. */
void vbuf_prepare_next(size_t size);

/* Takes back what holders have finished with. */
void vbuf_collect(void);

/* Gives back another rank's vbuf. */
void vbuf_return(segment_offset offset);

#endif
