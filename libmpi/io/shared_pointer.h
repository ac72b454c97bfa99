/*
 * A file's shared pointer, in etypes. It is never on disk, so nothing is left of it after a kill.
 * If all ranks share a host it is in anonymous shared memory. Otherwise rank 0 keeps it, and
 * answers the others from whichever MPI call it is in.
 */
#ifndef IO_SHARED_POINTER_H
#define IO_SHARED_POINTER_H

#include "libmpi/io/batch.h"
#include "libmpi/msg/progress.h"

/* All zero is closed. Do not move it once open. */
struct shared_pointer {
    struct channel *channel;
    _Atomic int64_t *value; /* NULL at a rank that has to ask */
    _Atomic int64_t kept;
    bool is_mapped;

    bool is_served; /* by this rank, with the following */
    struct progress_task task;
    struct batch batch;
    bool is_answering;
    int64_t message;
};

/* One move of the pointer. Do not move it while its batch is incomplete. */
struct claim {
    struct batch batch;
    int64_t amount;
    int64_t offset; /* where the pointer was, once the batch is complete */
};

/* Collective. Nobody may use the pointer until rank 0 has returned. */
int shared_pointer_open(struct shared_pointer *pointer, struct channel *channel, bool one_host,
                        int64_t offset);
/* Nobody may use it any longer. */
void shared_pointer_close(struct shared_pointer *pointer);

/* Begins to move it forward. The claim must be zeroed, and its batch discarded afterwards. */
void shared_pointer_claim(struct shared_pointer *pointer, int64_t amount, struct claim *claim);
/* Waits for rank 0, if it has to be asked. */
int64_t shared_pointer_get(struct shared_pointer *pointer);

#endif
