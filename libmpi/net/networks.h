/* The transports between hosts, and which of them this rank has open. */
#ifndef NET_NETWORKS_H
#define NET_NETWORKS_H

#include "libmpi/net/transport.h"

enum { MOST_NETWORKS = 2 };

/* Best first. */
extern INTERNAL const struct transport *networks[MOST_NETWORKS];
extern INTERNAL size_t network_count;

/* Opens and announces those that this host has and the settings allow. */
int networks_announce(void);

bool networks_poll(void);

/* Ends the job if a link has failed and its grace is over. Returns the time until it will be. */
int64_t networks_mind_failure(void);

#endif
