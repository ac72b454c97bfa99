/* Faults injected by MV2_FAULT. They leave no mark in the trace: the analysis must find them. */
#ifndef NET_FAULT_H
#define NET_FAULT_H

#include <stdbool.h>
#include <stdint.h>

/* What is to befall one message. */
struct faults {
    bool drops, corrupts, duplicates;
    int64_t held_until; /* by clock_now, or 0 */
};

int fault_start(void);
void fault_stop(void);

/* Whether any rule concerns this rank's messages to the peer. */
bool fault_concerns(int peer);

/* `tag` is TAG_ANY inside a collective. Ask once a message. */
struct faults faults_for(int peer, int tag);

/* Whether memory is to be refused for a direct transfer with the peer. Ask once a buffer. */
bool fault_refuses_registration(int peer, int tag);

#endif
