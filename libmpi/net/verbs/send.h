/* Posting packets and RDMA to open connections, and accounting for their completions. */
#ifndef NET_VERBS_SEND_H
#define NET_VERBS_SEND_H

#include "libmpi/net/verbs/connection.h"

enum send_result send_packet(struct connection *connection, const struct packet *packet);
void send_move(struct move *move);
void send_completed(const struct ibv_wc *completion);

/* Posts what has no effect but to complete, and so tells the fate of all before it. */
void send_question(struct connection *connection);
/* Sees to it that every outstanding request will be heard of. True if there are none. */
bool sends_settle(void);
void sends_stop(void);

#endif
