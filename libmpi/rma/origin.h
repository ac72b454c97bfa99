/*
 * Sending commands, and waiting until they are complete at the origin. Where `target` may be NULL
 * it means every member.
 */
#ifndef RMA_ORIGIN_H
#define RMA_ORIGIN_H

#include "libmpi/msg/request.h"
#include "libmpi/rma/window.h"
#include "libmpi/rma/wire.h"

/* One communication call. What does not apply is empty. */
struct access {
    enum command_kind kind;
    struct combination how;
    struct data source, result;
    struct data target; /* its base is an offset from the target's */
};

/* These never poll or wait, so the progress engine may use them. `request` may be NULL. */
int origin_send_access(struct window *window, struct member *target, const struct access *access,
                       struct request **request);
void origin_send_signal(struct window *window, struct member *target, enum command_kind kind);
/* Once this is complete, so are all earlier operations, at the target too. `target` may be NULL. */
void origin_ask_flush(struct window *window, struct member *target);

/* For an operation that was over at once. */
int origin_complete_request(struct window *window, struct request **request);

/* Waits for the operations that have been sent so far. `target` may be NULL. */
void origin_await(struct window *window, struct member *target);
/* Reports, once, that a target has refused an access. `target` may be NULL. */
int origin_take_error(struct window *window, struct member *target);

bool origin_advance(struct window *window);

#endif
