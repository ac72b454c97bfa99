/*
 * Asks whether a peer's host can be reached over the fabric, whatever the peer is doing. The probe
 * is a request to connect to port 0, on which nobody can listen; the kernel's connection manager
 * there refuses it, and that is the answer. One is under way at a time.
 */
#ifndef NET_VERBS_PROBE_H
#define NET_VERBS_PROBE_H

#include "libmpi/net/verbs/card.h"

enum probe_result { PROBE_PENDING, PROBE_ANSWERED, PROBE_UNANSWERED, PROBE_IMPOSSIBLE };

/* Returns PROBE_PENDING or PROBE_IMPOSSIBLE. */
enum probe_result probe_begin(const struct port_card *card, int64_t now);
/* Call it every so often while it is pending. Time spent between calls is not held against it. */
enum probe_result probe_advance(int64_t now);
void probe_end(void);
void probes_stop(void);

#endif
