/* The target's side: serving commands, whichever call the process is in. */
#ifndef RMA_SERVICE_H
#define RMA_SERVICE_H

#include "libmpi/msg/match.h"
#include "libmpi/rma/window.h"

static inline bool service_has_work(struct window *window)
{
    return !list_is_empty(&window_channel(window)->queues[LANE_POINT_TO_POINT]->unexpected) ||
           !list_is_empty(&window->busy_streams);
}

bool service_advance(struct window *window);

/* Whether commands from this member have come that are not done yet. */
bool service_is_busy_with(const struct member *origin);
void service_await_idle(struct window *window);
void service_stop(struct window *window);

#endif
