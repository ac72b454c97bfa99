/* Partitioned communication. `count` is that of one partition; the rank may be RANK_NULL. */
#ifndef MSG_PARTITIONED_H
#define MSG_PARTITIONED_H

#include "libmpi/msg/message.h"

/* Fails if the whole buffer would have more bytes than can be counted. */
int partitioned_check_size(int partitions, int64_t count, const struct datatype *type);

int partitioned_send_init(const void *base, int partitions, int64_t count, struct datatype *type,
                          int destination, int tag, struct channel *channel,
                          struct request **request);
int partitioned_receive_init(void *base, int partitions, int64_t count, struct datatype *type,
                             int source, int tag, struct channel *channel,
                             struct request **request);

/* These check that the request is of the right kind, and the partitions are its own. */
int partitioned_ready_range(int first, int last, struct request *request);
int partitioned_ready_list(int64_t length, const int *partitions, struct request *request);
/* `request` may be NULL. */
int partitioned_arrived(struct request *request, int partition, bool *arrived);

#endif
