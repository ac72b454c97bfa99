/* The transport between ranks of one host. */
#ifndef NET_SHM_SHM_H
#define NET_SHM_SHM_H

#include "libmpi/net/transport.h"

extern INTERNAL const struct transport shm_transport;

/* The transport's poll, for the progress loop to call directly. */
bool shm_poll(void);

/* The rank's doorbell. See net_sleep. */
uint32_t shm_ticket(void);
/* Has the next sender ring it; fails if a packet is already on its way in. */
bool shm_ask_for_bell(void);
void shm_decline_bell(void);
void shm_sleep(uint32_t ticket, int64_t nanoseconds);
void shm_wake(void);

#endif
