/*
 * The lock on a member's memory: a word in its guard, taken by an origin that reaches it directly
 * or by the member's service on an origin's behalf. A shared lock is granted whenever no exclusive
 * one is held, so a rank only ever waits for holders, and never for others that wait.
 */
#ifndef RMA_LOCK_H
#define RMA_LOCK_H

#include "libmpi/rma/window.h"

/* After a failure, this process is woken by the next release. */
bool lock_try(struct window *window, struct member *target, enum lock_type type, int holder);
/* Says whether anyone was waiting. */
bool lock_release(struct window *window, struct member *target);

/* Adds `target->lock` to the snapshot. */
void lock_describe_wanted(struct window *window, const struct member *target,
                          struct board_operation place);
void lock_describe_held(struct window *window, const struct member *target);

#endif
