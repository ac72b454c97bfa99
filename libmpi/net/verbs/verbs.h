/* The transport for InfiniBand and RoCE. */
#ifndef NET_VERBS_VERBS_H
#define NET_VERBS_VERBS_H

#include "libmpi/net/transport.h"

extern INTERNAL const struct transport verbs_transport;

#endif
