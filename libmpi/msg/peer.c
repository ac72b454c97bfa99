#include "libmpi/msg/peer.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/boot/boot.h"
#include "libmpi/net/fault.h"
#include "libmpi/net/net.h"
#include "tracing/trace.h"

struct peer **peers;

int peers_start(void)
{
    peers = calloc((size_t)boot.size, sizeof *peers);
    return peers ? 0 : error_no_memory("the table of peers");
}

void peers_stop(void)
{
    for (int number = 0; number < boot.size + outsider_count; number++)
        free(peers[number]);
    free(peers);
    peers = NULL;
}

int peers_admit(struct identity identity, int *number)
{
    *number = identity_find(identity);
    if (*number >= 0)
        return 0;
    size_t count = (size_t)boot.size + (size_t)outsider_count;
    struct peer **grown = reallocarray(peers, count + 1, sizeof *peers);
    if (!grown)
        return error_no_memory("the table of peers");
    peers = grown;
    peers[count] = NULL;
    return outsiders_add(identity, number);
}

struct peer *peer_meet(int number)
{
    bool is_on_board = (uint32_t)number < board->peer_capacity;
    struct peer *peer = calloc(1, sizeof *peer + (is_on_board ? 0 : sizeof *peer->own_ledger));
    if (!peer)
        error_fatal("out of memory for talking to rank %d", number);
    peer->number = number;
    peer->transport = net_choose(number, &peer->terms);
    if (!peer->transport)
        error_fatal("no network is common to this rank and rank %d; see MV2_NETWORK", number);
    peer->has_faults = fault_concerns(number);
    peer->is_watched = peer->has_faults || (settings.trace & (TRACE_FULL | TRACE_STRICT));
    list_init(&peer->control_backlog);
    list_init(&peer->backlog);
    list_init(&peer->backlogged_link);
    list_init(&peer->throttled_link);

    trace_activity();
    peer->ledger = is_on_board ? trace_add_peer(number, peer->transport->kind) : peer->own_ledger;
    if (peer->transport->adopt)
        peer->transport->adopt(number, peer->ledger);
    trace_state(SUBJECT_QP, (struct board_event){.kind = EVENT_CONNECTION,
                                                 .detail = peer->transport->kind,
                                                 .site = trace_site(),
                                                 .peer = number,
                                                 .size = (uint64_t)peer->terms.eager_limit});
    peers[number] = peer;
    return peer;
}
