#include "libmpi/net/verbs/probe.h"

#include <fcntl.h>
#include <rdma/rdma_cma.h>

#include "libmpi/base/clock.h"
#include "libmpi/net/verbs/adapter.h"

/* For each step that needs an answer. */
#define PATIENCE SECOND

static struct rdma_event_channel *channel; /* made on first use */
static struct rdma_cm_id *probe;
static int64_t deadline;

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

static union socket_address address_of(const struct port_card *card)
{
    union socket_address address = {
        .ipv6 = {.sin6_family = AF_INET6, .sin6_scope_id = adapter.gid.ndev_ifindex}};
    memcpy(&address.ipv6.sin6_addr, &card->gid, sizeof card->gid);
    if (!IN6_IS_ADDR_V4MAPPED(&address.ipv6.sin6_addr))
        return address;
    return (union socket_address){
        .ipv4 = {.sin_family = AF_INET, .sin_addr.s_addr = address.ipv6.sin6_addr.s6_addr32[3]}};
}

enum probe_result probe_begin(const struct port_card *card, int64_t now)
{
    if (!card->answers_probes || !own_port.answers_probes)
        return PROBE_IMPOSSIBLE;
    if (!channel)
        channel = rdma_create_event_channel();
    if (!channel || fcntl(channel->fd, F_SETFL, O_NONBLOCK) != 0 ||
        rdma_create_id(channel, &probe, NULL, RDMA_PS_TCP) != 0)
        return PROBE_IMPOSSIBLE;
    union socket_address from = address_of(&own_port), to = address_of(card);
    deadline = now + PATIENCE;
    if (rdma_resolve_addr(probe, &from.any, &to.any, (int)(PATIENCE / MILLISECOND)) != 0)
        return PROBE_IMPOSSIBLE;
    return PROBE_PENDING;
}

static enum probe_result react(enum rdma_cm_event_type event, int status)
{
    struct rdma_conn_param request = {.qp_num = own_port.datagram_queue_pair};
    switch (event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return rdma_resolve_route(probe, (int)(PATIENCE / MILLISECOND)) ? PROBE_IMPOSSIBLE
                                                                        : PROBE_PENDING;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return rdma_connect(probe, &request) ? PROBE_IMPOSSIBLE : PROBE_PENDING;
    case RDMA_CM_EVENT_REJECTED:
        return PROBE_ANSWERED;
    default:
        return status == -ETIMEDOUT ? PROBE_UNANSWERED : PROBE_IMPOSSIBLE;
    }
}

enum probe_result probe_advance(int64_t now)
{
    struct rdma_cm_event *event;
    if (rdma_get_cm_event(channel, &event) != 0)
        return now < deadline ? PROBE_PENDING : PROBE_UNANSWERED;
    enum rdma_cm_event_type type = event->event;
    int status = event->status;
    rdma_ack_cm_event(event);
    deadline = now + PATIENCE;
    return react(type, status);
}

void probe_end(void)
{
    if (probe)
        rdma_destroy_id(probe);
    probe = NULL;
}

void probes_stop(void)
{
    probe_end();
    if (channel)
        rdma_destroy_event_channel(channel);
    channel = NULL;
}
