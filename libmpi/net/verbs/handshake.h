/* Opening connections on first use, and again after they break. */
#ifndef NET_VERBS_HANDSHAKE_H
#define NET_VERBS_HANDSHAKE_H

#include "libmpi/net/verbs/connection.h"
#include "libmpi/net/verbs/datagram.h"

/* This rank has a packet for a connection that is not open. */
void handshake_want(struct connection *connection, const void *header);
/* This rank's queue pair has failed with this status, and a new one is to take its place. */
COLD void handshake_recover(struct connection *connection, enum ibv_wc_status status);
void handshake_greeted(const struct greeting *greeting);
/* The other end is known to be ready: it has said so, or sent a packet. */
void handshake_finish(struct connection *connection);

/* The connections that are wanted and not yet open. */
extern INTERNAL struct list handshakes;
/* Resends and probes as is due, and returns the time until more will be. */
int64_t handshakes_attend(void);
void handshakes_stop(void);

#endif
