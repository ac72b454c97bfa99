/* Recycles blocks of one size, so that the message path seldom calls malloc. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stdlib.h>

#include "libmpi/base/compiler.h"

/* Initialise with {.block_size = N}, where N is at least the size of a pointer. */
struct pool {
    size_t block_size;
    void *spare; /* chained through each block's first word */
};

/* Returns NULL when memory has run out. */
static inline void *pool_take(struct pool *pool)
{
    void *block = pool->spare;
    if (unlikely(!block))
        return malloc(pool->block_size);
    pool->spare = *(void **)block;
    return block;
}

static inline void pool_give(struct pool *pool, void *block)
{
    *(void **)block = pool->spare;
    pool->spare = block;
}

/* Frees the spare blocks. */
static inline void pool_drain(struct pool *pool)
{
    while (pool->spare)
        free(pool_take(pool));
}

#endif
