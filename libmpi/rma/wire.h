/*
 * What an origin sends to a target that it cannot reach directly, as messages on the window's
 * channel. The target serves each origin's commands strictly in order, so replies come in order
 * too, and the origin posts the receive for one before it sends the command.
 *
 * A command is a `struct command`, then the segments of its layout, then its data if that is
 * small. Larger data is the next message, straight from the application's buffer.
 */
#ifndef RMA_WIRE_H
#define RMA_WIRE_H

#include "libmpi/rma/memory.h"

enum { TAG_COMMAND = 1, TAG_DATA, TAG_REPLY };
enum { INLINE_LIMIT = 4096 };

enum command_kind {
    /* The reply, if there is one, is the target's data; it is empty if the access was refused. */
    COMMAND_PUT,
    COMMAND_GET,
    COMMAND_ACCUMULATE,
    COMMAND_GET_ACCUMULATE,
    COMMAND_COMPARE_AND_SWAP,
    /* The reply is one byte; it is empty if an access that has no reply was refused before. */
    COMMAND_FLUSH,
    COMMAND_LOCK_SHARED,
    COMMAND_LOCK_EXCLUSIVE,
    COMMAND_UNLOCK,
    /* No reply. */
    COMMAND_POST,
    COMMAND_COMPLETE,
    COMMAND_WAKE, /* a lock in shared memory has been released */
};

struct command {
    uint8_t kind;
    struct combination how;
    int64_t offset, size;  /* of the target's data: bytes from its window's base, and packed */
    int64_t segment_count; /* 0 if that is one run */
    int64_t data_size;
};

#endif
