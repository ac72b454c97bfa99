/* Communicators: a channel, with what the application can attach to it. */
#ifndef COMM_COMM_H
#define COMM_COMM_H

#include "libmpi/base/attribute.h"
#include "libmpi/comm/group.h"
#include "libmpi/msg/channel.h"

enum { COMM_NAME_SIZE = 128 };

struct comm {
    struct channel channel;
    /* Held, and inherited by derived communicators. NULL means fatal. Opaque to the core. */
    struct object *errhandler;
    struct group *group; /* held; owns the table of channel.local */
    struct attributes attributes;
    char name[COMM_NAME_SIZE];
};

/* Static objects, open between comm_start and comm_finish. */
extern INTERNAL struct comm *const comm_world, *const comm_self;

/* Opens those two, from `boot`. */
int comm_start(void);
/* The first step of MPI_Finalize: self's attributes, then the world's, newest first. */
int comm_delete_predefined_attributes(void);
void comm_finish(void);

static inline struct comm *comm_of(struct channel *channel)
{
    return container_of(channel, struct comm, channel);
}

#endif
