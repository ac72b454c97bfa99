/* Opening connections on first use. */
#ifndef NET_VERBS_HANDSHAKE_H
#define NET_VERBS_HANDSHAKE_H

#include "libmpi/net/verbs/connection.h"
#include "libmpi/net/verbs/datagram.h"

/* This rank has a packet for a connection that is not open. */
void handshake_want(struct connection *connection, const void *header);
void handshake_greeted(const struct greeting *greeting);
/* The other end is known to be ready: it has said so, or sent a packet. */
void handshake_finish(struct connection *connection);

/* The connections that are wanted and not yet open. */
extern INTERNAL struct list handshakes;
/* Resends and probes as is due, and returns the time until more will be. */
int64_t handshakes_attend(void);
void handshakes_stop(void);

#endif
