/* The transport for hosts that have no adapter. */
#ifndef NET_TCP_TCP_H
#define NET_TCP_TCP_H

#include "libmpi/net/transport.h"

extern INTERNAL const struct transport tcp_transport;

#endif
