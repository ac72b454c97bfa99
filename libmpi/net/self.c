/* Packets wait in a short queue until the next poll, so that delivery never nests in a send. */
#include "libmpi/net/self.h"

#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/base/list.h"
#include "libmpi/boot/boot.h"

enum { QUEUE_LIMIT = 64, PACKET_SIZE = 64 * 1024 };

struct queued_packet {
    struct list link;
    size_t size;
    char header[PACKET_HEADER_SIZE];
    char data[];
};

static struct list queue = LIST_INITIALIZER(queue);
int self_packets_waiting;

static bool reaches(int peer, struct link_terms *terms)
{
    *terms = (struct link_terms){PACKET_SIZE, settings.smp_eagersize, RENDEZVOUS_RGET};
    return peer == boot.rank;
}

static enum send_result send_packet(int peer, const struct packet *packet)
{
    (void)peer;
    if (self_packets_waiting == QUEUE_LIMIT)
        return BUSY_NO_ROOM;
    struct queued_packet *queued = malloc(sizeof *queued + packet->size);
    if (!queued)
        error_fatal("out of memory for a message from this rank to itself");
    queued->size = packet->size;
    memcpy(queued->header, packet->header, PACKET_HEADER_SIZE);
    packet_copy_data(packet, queued->data);
    list_append(&queue, &queued->link);
    self_packets_waiting++;
    return SENT;
}

static struct queued_packet *take_first(void)
{
    self_packets_waiting--;
    return container_of(list_take_first(&queue), struct queued_packet, link);
}

static bool poll_queue(void)
{
    if (self_packets_waiting == 0)
        return false;
    struct queued_packet *queued = take_first();
    net_deliver(boot.rank, queued->header, queued->data, queued->size);
    free(queued);
    return true;
}

static bool is_drained(void)
{
    return self_packets_waiting == 0;
}

static void stop(void)
{
    while (self_packets_waiting > 0)
        free(take_first());
}

static const char *expose(int peer, void *base, size_t size, bool writable,
                          struct exposure *exposure)
{
    (void)peer, (void)size, (void)writable;
    *exposure = (struct exposure){.remote.address = (uintptr_t)base};
    return NULL;
}

static void move_bytes(struct move *move)
{
    char *remote = (char *)(uintptr_t)move->remote.address;
    memmove(move->is_write ? remote : move->local, move->is_write ? move->local : remote,
            move->size);
    move->done(move, NULL);
}

const struct transport self_transport = {
    .kind = TRANSPORT_SELF,
    .stop = stop,
    .reaches = reaches,
    .send = send_packet,
    .poll = poll_queue,
    .is_drained = is_drained,
    .expose = expose,
    .move = move_bytes,
};
