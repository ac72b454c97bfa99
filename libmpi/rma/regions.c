#include "libmpi/rma/regions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "libmpi/base/error.h"
#include "libmpi/type/cursor.h"

struct region {
    int64_t start, end;
};

/* The index of the first region that starts after the address. */
static int64_t first_after(const struct regions *regions, int64_t address)
{
    int64_t low = 0, high = regions->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (regions->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int make_room(struct regions *regions)
{
    if (regions->count < regions->capacity)
        return 0;
    int64_t capacity = max64(2 * regions->capacity, 8);
    struct region *items = reallocarray(regions->items, (size_t)capacity, sizeof *items);
    if (!items)
        return error_new(ERR_RMA_ATTACH, "out of memory for the list of attached memory");
    regions->items = items;
    regions->capacity = capacity;
    return 0;
}

int regions_add(struct regions *regions, int64_t start, int64_t size)
{
    TRY(make_room(regions));
    int64_t end, index = first_after(regions, size == 0 ? start - 1 : start);
    struct region *items = regions->items;
    if (__builtin_add_overflow(start, size, &end) || (index > 0 && items[index - 1].end > start) ||
        (index < regions->count && items[index].start < end))
        return error_new(ERR_RMA_ATTACH,
                         "the %" PRId64 " bytes at %#" PRIx64
                         " overlap memory that is already attached",
                         size, (uint64_t)start);
    memmove(&items[index + 1], &items[index], (size_t)(regions->count++ - index) * sizeof *items);
    items[index] = (struct region){start, end};
    return 0;
}

int regions_remove(struct regions *regions, int64_t start)
{
    int64_t after = first_after(regions, start);
    struct region *items = regions->items;
    if (after == 0 || items[after - 1].start != start)
        return error_new(ERR_BASE, "base is %#" PRIx64 ", where no attached memory begins",
                         (uint64_t)start);
    memmove(&items[after - 1], &items[after], (size_t)(regions->count-- - after) * sizeof *items);
    return 0;
}

void regions_clear(struct regions *regions)
{
    free(regions->items);
    *regions = (struct regions){0};
}

static bool cover_run(const struct regions *regions, int64_t start, int64_t size)
{
    int64_t index = first_after(regions, start) - 1, end;
    if (index < 0 || __builtin_add_overflow(start, size, &end))
        return false;
    for (; index < regions->count && regions->items[index].start <= start; index++) {
        start = max64(start, regions->items[index].end);
        if (start >= end)
            return true;
    }
    return false;
}

bool regions_cover(const struct regions *regions, struct data data)
{
    struct cursor cursor;
    cursor_start(&cursor, data.count, data.type);
    while (cursor.position < cursor.total) {
        int64_t displacement, size = cursor_next_run(&cursor, cursor.total, &displacement);
        if (!cover_run(regions, (int64_t)((uintptr_t)data.base + (uintptr_t)displacement), size))
            return false;
    }
    return true;
}
