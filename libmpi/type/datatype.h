/* Datatypes, as the rest of the core sees them. A buffer is always (base, count, type). */
#ifndef TYPE_DATATYPE_H
#define TYPE_DATATYPE_H

#include "libmpi/base/object.h"

struct datatype {
    struct object object;
    int64_t size; /* bytes of data in one item */
    int64_t lower_bound, extent;
    int64_t true_lower_bound, true_extent;
    bool dense; /* any number of items are one run of bytes, in order, from true_lower_bound */
    bool committed;
};

/* For the core's own messages. */
extern INTERNAL struct datatype *const type_byte, *const type_int, *const type_int64;

/* Where a dense buffer's bytes begin. `base` may be NULL (MPI_BOTTOM). */
static inline char *type_first_byte(const void *base, const struct datatype *type)
{
    return (char *)((uintptr_t)base + (uintptr_t)type->true_lower_bound);
}

/* Copy bytes [offset, offset + length) of a buffer's packed form, which may split an element. */
void type_pack(const void *base, int64_t count, const struct datatype *type, int64_t offset,
               void *packed, int64_t length);
void type_unpack(void *base, int64_t count, const struct datatype *type, int64_t offset,
                 const void *packed, int64_t length);

/* As a message from one buffer to the other would: copies what fits, then fails if some did not. */
int type_copy(const void *from, int64_t from_count, const struct datatype *from_type, void *to,
              int64_t to_count, const struct datatype *to_type);

#endif
