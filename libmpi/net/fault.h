/* Faults injected by MV2_FAULT. They leave no mark in the trace: the analysis must find them. */
#ifndef NET_FAULT_H
#define NET_FAULT_H

#include <stdbool.h>

int fault_start(void);
void fault_stop(void);

/* Whether any rule concerns this rank's messages to the peer. */
bool fault_concerns(int peer);

/* Whether this message is to vanish. `tag` is TAG_ANY inside a collective. Ask once a message. */
bool fault_drops(int peer, int tag);

#endif
