/* The buffer that the application attaches for buffered sends. */
#ifndef MSG_BUFFERED_H
#define MSG_BUFFERED_H

#include "libmpi/msg/message.h"

/* Copies the message into the buffer, and sends it from there. */
int buffered_send(const void *base, int64_t count, struct datatype *type, int destination, int tag,
                  struct channel *channel);

/* Forgets the buffer, without waiting. */
void buffered_stop(void);

#endif
