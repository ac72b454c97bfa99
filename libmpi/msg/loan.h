/*
 * Under MV2_TRACE=full, the buffers that an application has lent to operations in flight. A loan
 * lasts until the application has been told that its operation is complete. Changing the buffer
 * before then is an incident; so is giving it to a second operation, unless both only read it.
 */
#ifndef MSG_LOAN_H
#define MSG_LOAN_H

#include "libmpi/type/datatype.h"
#include "tracing/board.h"

struct lent_buffer {
    const void *base;
    int64_t count;
    struct datatype *type;
    bool is_written; /* by the library */
};

struct loan;

/* How many there are. The other calls are worth making only while there are any. */
extern INTERNAL int64_t open_loans;

/*
 * `owner` is any address, by which its loans are ended. If the library is still to write to the
 * buffer, `*link` is set to the loan and later back to NULL; without a link, only overlaps with
 * such a buffer are found.
 */
void loan_begin(const void *owner, struct lent_buffer buffer, struct loan **link);

/* Around the library's own writing. The first is also for a loan that begins in the middle. */
void loan_before_writing(struct loan *loan);
void loan_after_writing(struct loan *loan);

/* For a blocking call's buffer. */
void loans_check_use(struct lent_buffer buffer);

/* End an owner's loans: having looked whether the buffers were changed, or not. */
void loans_return(const void *owner);
void loans_forget(const void *owner);

void loans_stop(void);

#endif
