/*
 * Sessions, and the communicators that they make without a parent. A group belongs to the session
 * of the group that it was made from, and a communicator to its group's.
 */
#ifndef COMM_SESSION_H
#define COMM_SESSION_H

#include "libmpi/comm/comm.h"

enum { STRING_TAG_SIZE = 256 };

struct session {
    struct object object;
    struct object *errhandler;  /* held; opaque to the core */
    struct send_buffer *buffer; /* for buffered sends, or NULL */
};

/* Only the object: runtime.h opens and closes it. */
int session_new(struct object *errhandler, struct session **result);

/* These two fail unless a process set has that name. */
int session_group(struct session *session, const char *set_name, struct group **result);
int session_describe_set(const char *set_name, struct info **result);

/*
 * Collective over the groups' members. The tag tells apart the calls of different threads. An
 * empty group gives NULL.
 */
int comm_from_group(struct group *group, const char *tag, const struct info *info,
                    struct object *errhandler, struct comm **result);
int intercomm_from_groups(struct group *local, int leader, struct group *remote, int remote_leader,
                          const char *tag, const struct info *info, struct object *errhandler,
                          struct comm **result);

#endif
