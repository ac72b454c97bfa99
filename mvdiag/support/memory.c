/* One obstack for each thread holds it all. */
#include "mvdiag/support/memory.h"

#include <obstack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 1 << 20 };

static _Thread_local struct obstack heap;
static _Thread_local bool heap_is_open;

void out_of_memory(void)
{
    fputs("mvdiag: out of memory\n", stderr);
    exit(EXIT_TROUBLE);
}

__attribute__((constructor)) static void handle_exhaustion(void)
{
    obstack_alloc_failed_handler = out_of_memory;
}

void *allocate(size_t count, size_t size)
{
    if (!heap_is_open) {
        obstack_specify_allocation(&heap, CHUNK_SIZE, 0, malloc, free);
        heap_is_open = true;
    }
    int bytes; /* an obstack counts in int */
    if (__builtin_mul_overflow(count, size, &bytes))
        out_of_memory();
    return memset(obstack_alloc(&heap, bytes), 0, (size_t)bytes);
}

void memory_release_all(void)
{
    if (heap_is_open)
        obstack_free(&heap, NULL);
    heap_is_open = false;
}

void *memory_mark(void)
{
    return allocate(1, 1);
}

void memory_release_to(void *mark)
{
    obstack_free(&heap, mark);
}

/* A vector's capacity is its count rounded up to a power of two. */
void *vector_make_room(void *items, size_t count, size_t size)
{
    if (count == 0)
        return allocate(1, size);
    if (count & (count - 1))
        return items;
    return memcpy(allocate(2 * count, size), items, count * size);
}

void sort_items(void *items, size_t count, size_t size, comparison *compare)
{
    if (count > 1)
        qsort(items, count, size, compare);
}

void *search_items(const void *key, const void *items, size_t count, size_t size,
                   comparison *compare)
{
    return count ? bsearch(key, items, count, size, compare) : NULL;
}
