/*
 * What a rank and its recorder say to each other, one record at a time.
 *
 * A rank sends a hello with its board's descriptor and gets REPLY_JOINED or REPLY_REFUSED. Each
 * later record is a uint32_t that asks for a flush, and comes back in a REPLY_FLUSHED; or
 * COLLECT_REQUEST, which comes back likewise once the rings may be written over. The recorder has
 * no terminal, so what the user must know goes to a rank as REPLY_WARNING.
 *
 * The recorder is run as `mvdiag-recorder FOLDER JOB LOCAL_SIZE LAUNCH HOST`, with the listening
 * socket as its standard input.
 */
#ifndef TRACING_PROTOCOL_H
#define TRACING_PROTOCOL_H

#include <stdint.h>

enum { COLLECT_REQUEST = INT32_MAX };

/* Sent only as far as it is filled. */
struct hello {
    int64_t max_size; /* of the log and history together */
    /* Three strings for each setting: its name, its value, and "1" for a default or else "0". */
    char settings[32768];
};

enum reply_kind { REPLY_JOINED, REPLY_REFUSED, REPLY_FLUSHED, REPLY_WARNING };

struct reply {
    uint32_t kind;
    uint32_t flush;
    char cause[200]; /* of a refusal or a warning */
};

#endif
