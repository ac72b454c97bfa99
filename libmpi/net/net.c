#include "libmpi/net/net.h"

#include "libmpi/base/clock.h"
#include "libmpi/base/error.h"
#include "libmpi/base/lock.h"
#include "libmpi/net/fault.h"
#include "libmpi/net/self.h"
#include "libmpi/net/shm/shm.h"

/* Best first. */
static const struct transport *const transports[] = {&self_transport, &shm_transport};

void (*net_deliver)(int peer, const void *header, const void *data, size_t size);
int net_sleepers;

int net_announce(void)
{
    TRY(fault_start());
    for (size_t i = 0; i < ARRAY_LENGTH(transports); i++)
        if (transports[i]->announce)
            TRY(transports[i]->announce());
    return 0;
}

int net_start(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(transports); i++)
        if (transports[i]->start)
            TRY(transports[i]->start());
    return 0;
}

void net_stop(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(transports); i++)
        transports[i]->stop();
    fault_stop();
}

const struct transport *net_choose(int peer, struct link_terms *terms)
{
    for (size_t i = 0; i < ARRAY_LENGTH(transports); i++)
        if (transports[i]->reaches(peer, terms))
            return transports[i];
    return NULL;
}

bool net_poll(void)
{
    bool happened = unlikely(self_packets_waiting > 0) && self_transport.poll();
    return shm_poll() || happened;
}

bool net_is_drained(void)
{
    bool drained = true;
    for (size_t i = 0; i < ARRAY_LENGTH(transports); i++)
        drained &= transports[i]->is_drained();
    return drained;
}

uint32_t net_ticket(void)
{
    return shm_ticket();
}

void net_sleep(uint32_t ticket, int64_t nanoseconds)
{
    /* A packet that is half written will ring no bell, so look again soon. */
    if (!shm_ask_for_bell())
        nanoseconds = min64(nanoseconds, MILLISECOND);

    net_sleepers++;
    library_unlock(library_is_threaded);
    shm_sleep(ticket, nanoseconds);
    library_lock();
    if (--net_sleepers == 0)
        shm_decline_bell();
}

void net_wake(void)
{
    shm_wake();
}
