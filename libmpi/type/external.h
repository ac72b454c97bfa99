/*
 * The external32 representation: big-endian, unpadded, with sizes that the standard fixes. It is
 * smaller than the native one for long and wchar_t, and holds long double in IEEE's 128 bits.
 */
#ifndef TYPE_EXTERNAL_H
#define TYPE_EXTERNAL_H

#include "libmpi/type/datatype.h"

/* Bytes of data in one item. Never more than its native size. */
static inline int64_t external_size(const struct datatype *type)
{
    return type->map.external_size;
}

/* Writes count * external_size(type) bytes. An integer that does not fit is an error. */
int external_pack(const void *base, int64_t count, const struct datatype *type, void *external);

/*
 * Reads the whole basic elements in `length` bytes, which may be fewer than the buffer takes.
 * `unpacked` gets their native size, as a status holds it.
 */
int external_unpack(void *base, int64_t count, const struct datatype *type, const void *external,
                    int64_t length, int64_t *unpacked);

/* How many bytes a representation gives to a predefined type that is not a pair. */
typedef int basic_measure(struct datatype *basic, void *data, int64_t *bytes);
int external_measure(struct datatype *basic, void *data, int64_t *bytes);

/*
 * The type as it lies in a file of that representation: a committed type of MPI_BYTE, with the
 * size, extent and layout that it has there. Displacements that were given in bytes stay as they
 * are; the others scale. Free it with object_release.
 */
int type_in_representation(struct datatype *type, basic_measure *measure, void *data,
                           struct datatype **laid_out);

#endif
