/* The transport from a rank to itself. */
#ifndef NET_SELF_H
#define NET_SELF_H

#include "libmpi/net/transport.h"

extern INTERNAL const struct transport self_transport;
extern INTERNAL int self_packets_waiting;

#endif
