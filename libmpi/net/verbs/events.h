/* What the adapter has to say: completions, asynchronous events, and sleeping until either. */
#ifndef NET_VERBS_EVENTS_H
#define NET_VERBS_EVENTS_H

#include "libmpi/base/compiler.h"

bool events_start(void);
void events_stop(void);

/* As in `struct transport`. */
bool events_poll(void);
bool events_are_drained(void);
int events_descriptor(void);
int64_t events_prepare_sleep(void);
void events_after_sleep(void);

#endif
