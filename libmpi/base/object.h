/* The first member of everything that an application can hold a handle to. */
#ifndef BASE_OBJECT_H
#define BASE_OBJECT_H

#include "libmpi/base/compiler.h"

/* Counts are plain integers: the library lock (lock.h) covers them. */
struct object {
    int64_t references;
    int handle;                       /* the front end's to use; 0 while it has given out none */
    void (*destroy)(struct object *); /* NULL for an object that is never freed */
};

/* The creator holds the first reference. */
static inline void object_init(struct object *object, void (*destroy)(struct object *))
{
    *object = (struct object){.references = 1, .destroy = destroy};
}

static inline void object_hold(struct object *object)
{
    object->references++;
}

static inline void object_release(struct object *object)
{
    if (--object->references == 0 && object->destroy)
        object->destroy(object);
}

#endif
