/*
 * A rank that has a packet to send greets its peer until it knows that the peer's queue pair can
 * receive. Every greeting tells all that its sender knows and is answered if it asks to be, so it
 * does not matter which end starts, or which greetings are lost or come twice.
 *
 * Only a rank inside MPI answers, so unanswered greetings prove nothing. Silence is what the peer's
 * kernel fails to answer: the probe, or on RoCE the search for its Ethernet address.
 *
 * After a break the same is done in a new era, which the peer joins when it hears of it. The break
 * is silence enough, so then only MV2_LINK_TIMEOUT ends the trying.
 */
#include "libmpi/net/verbs/handshake.h"

#include <errno.h>

#include "libmpi/boot/boot.h"
#include "libmpi/net/net.h"
#include "libmpi/net/verbs/probe.h"
#include "libmpi/net/verbs/send.h"
#include "tracing/trace.h"

#define FIRST_RESEND (20 * MILLISECOND)
#define SLOWEST_RESEND (500 * MILLISECOND)
#define FIRST_PROBE SECOND
#define PROBE_INTERVAL (2 * SECOND) /* while they are answered */
#define PROBE_STEP (20 * MILLISECOND)

/* Each takes about a second. */
enum { MOST_SILENCES = 8 };

struct list handshakes = LIST_INITIALIZER(handshakes);

static struct connection *probed;
static int64_t next_due;

static void stop_probing(void)
{
    probe_end();
    probed = NULL;
}

static void note_answer(struct connection *connection)
{
    connection->silences = 0;
    if (connection->link->silent_since) {
        trace_activity();
        connection->link->silent_since = 0;
    }
}

static void note_silence(struct connection *connection)
{
    if (connection->silences++ == 0) {
        trace_activity();
        connection->link->silent_since = clock_now();
    }
    if (connection->silences < MOST_SILENCES)
        return;
    connection_fail(connection, IBV_WC_RETRY_EXC_ERR,
                    list_is_empty(&connection->waiting_link) ? NULL : connection->waiting_header,
                    "retry exceeded while connecting, as %s for %d tries",
                    adapter.books->is_up ? "the peer's host did not answer"
                                         : "this rank's port was down",
                    MOST_SILENCES);
}

static void note_refusal(struct connection *connection, int cause)
{
    if (connection->broken_pair)
        return;
    if (cause == ETIMEDOUT || cause == EHOSTUNREACH || cause == ENETUNREACH ||
        !adapter.books->is_up)
        note_silence(connection);
    else
        connection_fail(connection, IBV_WC_LOC_QP_OP_ERR, NULL,
                        "the adapter refuses the path to the peer: %s", strerror(cause));
}

static void greet(struct connection *connection)
{
    if (!connection->path) {
        struct ibv_ah_attr path = port_card_path(&connection->card);
        connection->path = ibv_create_ah(adapter.domain, &path);
    }
    if (!connection->path) {
        note_refusal(connection, errno);
        return;
    }
    datagram_send(connection->path, &connection->card,
                  (struct greeting){.rank = boot.rank,
                                    .key = own_port.key,
                                    .queue_pair = connection->queue_pair->qp_num,
                                    .era = connection->era,
                                    .is_ready = connection->queue_pair->state == IBV_QPS_RTS,
                                    .wants_answer = !connection->is_open});
}

static void begin_waiting(struct connection *connection)
{
    if (list_is_empty(&connection->waiting_link))
        list_append(&handshakes, &connection->waiting_link);
    int64_t now = clock_now();
    connection->resend_interval = FIRST_RESEND;
    connection->resend_at = now + FIRST_RESEND;
    connection->probe_at = now + FIRST_PROBE;
    next_due = min64(next_due, connection->resend_at);
}

void handshake_want(struct connection *connection, const void *header)
{
    if (!list_is_empty(&connection->waiting_link) || !connection_prepare(connection))
        return;
    memcpy(connection->waiting_header, header, PACKET_HEADER_SIZE);
    begin_waiting(connection);
    greet(connection);
}

static bool begin_era(struct connection *connection, uint32_t era, enum ibv_wc_status status)
{
    if (!connection_renew(connection, era))
        return false;
    connection->break_status = status;
    connection->link->silent_since = connection->broke_at = connection->counted_at = clock_now();
    connection->vain_time++;
    begin_waiting(connection);
    return true;
}

/* Time beyond the `longest` that a step takes was spent outside MPI, and does not count. */
static bool gives_up(struct connection *connection, enum ibv_wc_status status, int64_t longest)
{
    int64_t now = clock_now();
    connection->vain_time += min64(now - connection->counted_at, longest);
    connection->counted_at = now;
    if (connection->vain_time < settings.link_timeout * SECOND)
        return false;
    connection_fail_completion(connection, status, send_oldest_header(connection));
    return true;
}

/* A path that carries greetings may still lose every large packet, and so break each new pair. */
void handshake_recover(struct connection *connection, enum ibv_wc_status status)
{
    enum { TIME_OUT_UNIT = 4096 }; /* nanoseconds */
    int64_t tries = (TIME_OUT_UNIT * (settings.default_retry_count + 1))
                    << settings.default_time_out;
    if (connection->vain_time && gives_up(connection, status, tries + SECOND))
        return;
    if (begin_era(connection, connection->era + 1, status))
        greet(connection);
}

static void stop_waiting(struct connection *connection)
{
    list_remove(&connection->waiting_link);
    if (probed == connection)
        stop_probing();
}

void handshake_finish(struct connection *connection)
{
    bool was_open = connection->is_open;
    connection->is_open = !connection->has_failed;
    stop_waiting(connection);
    note_answer(connection);
    if (was_open || !connection->is_open || !connection->broken_pair)
        return;
    /* The word of the peer has come behind all the completions of the old queue pair. */
    ibv_destroy_qp(connection->broken_pair);
    connection->broken_pair = NULL;
    enum ibv_wc_status status = connection->break_status;
    net_link_restored(connection->link, (int)status, connection->broke_at,
                      status == IBV_WC_SUCCESS ? "the peer's queue pair failed"
                                               : ibv_wc_status_str(status));
    if (connection->retired == connection->posted)
        connection->vain_time = 0;
    send_again(connection);
    if (net_sleepers)
        net_wake();
}

void handshake_greeted(const struct greeting *greeting)
{
    if (greeting->rank < 0 || greeting->rank >= boot.size)
        return;
    struct connection *connection = connections[greeting->rank];
    if (!connection) {
        struct port_card card;
        port_card_fetch(greeting->rank, &card);
        if (port_card_objection(&card))
            return;
        connection = connection_add(greeting->rank, &card);
    }
    if (greeting->key != connection->card.key || !connection_prepare(connection) ||
        greeting->era < connection->era ||
        (greeting->era > connection->era && !begin_era(connection, greeting->era, IBV_WC_SUCCESS)))
        return;
    int cause = connection_join(connection, greeting->queue_pair);
    if (cause) {
        note_refusal(connection, cause);
        return;
    }
    if (greeting->is_ready)
        handshake_finish(connection);
    if (greeting->wants_answer)
        greet(connection);
}

static void resend(struct connection *connection)
{
    enum ibv_wc_status status = connection->break_status;
    if (connection->broken_pair &&
        gives_up(connection, status ? status : IBV_WC_RETRY_EXC_ERR, 2 * SLOWEST_RESEND))
        return;
    connection->link->retries++;
    greet(connection);
    connection->resend_interval = min64(2 * connection->resend_interval, SLOWEST_RESEND);
    connection->resend_at = clock_now() + connection->resend_interval;
}

/* A peer that is silent keeps the probe, so that the verdict does not wait for the others. */
static void conclude_probe(enum probe_result result, int64_t now)
{
    if (result == PROBE_PENDING)
        return;
    struct connection *connection = probed;
    stop_probing();
    connection->probe_at = now + (result == PROBE_ANSWERED ? PROBE_INTERVAL : FIRST_PROBE);
    list_remove(&connection->waiting_link);
    /* Appending to the first item puts it first. */
    list_append(result == PROBE_UNANSWERED ? handshakes.next : &handshakes,
                &connection->waiting_link);
    if (result == PROBE_UNANSWERED)
        connection->probe_at = now;
    if (result == PROBE_ANSWERED)
        note_answer(connection);
    else if (result == PROBE_UNANSWERED || !adapter.books->is_up)
        note_silence(connection);
}

static void attend_probe(int64_t now)
{
    if (probed)
        conclude_probe(probe_advance(now), now);
    if (probed)
        return;
    list_for_each (link, &handshakes) {
        struct connection *connection = container_of(link, struct connection, waiting_link);
        if (connection->path && !connection->has_failed && !connection->broken_pair &&
            now >= connection->probe_at) {
            probed = connection;
            conclude_probe(probe_begin(&connection->card, now), now);
            return;
        }
    }
}

int64_t handshakes_attend(void)
{
    if (list_is_empty(&handshakes))
        return INT64_MAX;
    int64_t now = clock_now();
    if (now < next_due)
        return next_due - now;

    attend_probe(now);
    next_due = now + (probed ? PROBE_STEP : SLOWEST_RESEND);
    list_for_each (link, &handshakes) {
        struct connection *connection = container_of(link, struct connection, waiting_link);
        if (connection->has_failed) {
            stop_waiting(connection);
            continue;
        }
        if (now >= connection->resend_at)
            resend(connection);
        next_due = min64(next_due, connection->resend_at);
    }
    return next_due - now;
}

void handshakes_stop(void)
{
    list_init(&handshakes);
    probed = NULL;
    probes_stop();
}
