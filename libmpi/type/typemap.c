/* The rules for sizes, bounds and padding. */
#include "libmpi/type/typemap.h"

static struct span span_union(struct span a, struct span b)
{
    if (!a.present || !b.present)
        return a.present ? a : b;
    return (struct span){true, min64(a.low, b.low), max64(a.high, b.high)};
}

static void move_ends(struct typemap *map, int64_t low_by, int64_t high_by)
{
    struct span *spans[] = {&map->data, &map->padded_data, &map->lower_markers,
                            &map->upper_markers};
    for (size_t index = 0; index < ARRAY_LENGTH(spans); index++) {
        struct span *span = spans[index];
        if (span->present) {
            span->low = typemap_add(map, span->low, low_by);
            span->high = typemap_add(map, span->high, high_by);
        }
    }
    /* The true extent has to fit as well. */
    typemap_subtract(map, map->data.high, map->data.low);
}

void typemap_repeat(struct typemap *map, const struct segment *shape, int64_t count, int64_t stride)
{
    if (count == 0) {
        *map = (struct typemap){0};
        return;
    }
    int64_t last = typemap_multiply(map, count - 1, stride);
    move_ends(map, min64(last, 0), max64(last, 0));
    map->size = typemap_multiply(map, map->size, count);
    map->external_size = typemap_multiply(map, map->external_size, count);
    map->basic_count = typemap_multiply(map, map->basic_count, count);
    if (!map->overflowed)
        map->shape = segment_repeat(shape, count, stride);
}

void typemap_shift(struct typemap *map, int64_t distance)
{
    move_ends(map, distance, distance);
    map->shape.displacement = typemap_add(map, map->shape.displacement, distance);
}

void typemap_append(struct typemap *map, const struct typemap *next)
{
    if (map->size == 0)
        map->element = next->element;
    else if (next->size > 0 && next->element != map->element)
        map->element = NULL;
    map->data = span_union(map->data, next->data);
    map->padded_data = span_union(map->padded_data, next->padded_data);
    map->lower_markers = span_union(map->lower_markers, next->lower_markers);
    map->upper_markers = span_union(map->upper_markers, next->upper_markers);
    map->size = typemap_add(map, map->size, next->size);
    map->external_size = typemap_add(map, map->external_size, next->external_size);
    map->basic_count = typemap_add(map, map->basic_count, next->basic_count);
    map->alignment = max64(map->alignment, next->alignment);
    map->overflowed |= next->overflowed;
    typemap_subtract(map, map->data.high, map->data.low);
}

void typemap_resize(struct typemap *map, int64_t lower_bound, int64_t extent)
{
    int64_t upper_bound = typemap_add(map, lower_bound, extent);
    map->lower_markers = (struct span){true, lower_bound, lower_bound};
    map->upper_markers = (struct span){true, upper_bound, upper_bound};
}

void typemap_pad(struct typemap *map)
{
    int64_t lower_bound, extent;
    typemap_bounds(map, &lower_bound, &extent);
    if (map->upper_markers.present || map->alignment <= 1 || extent % map->alignment == 0)
        return;
    extent = typemap_add(map, extent, map->alignment - extent % map->alignment);
    map->padded_data.high = typemap_add(map, lower_bound, extent);
}

void typemap_bounds(struct typemap *map, int64_t *lower_bound, int64_t *extent)
{
    struct span all =
        span_union(map->padded_data, span_union(map->lower_markers, map->upper_markers));
    int64_t upper_bound = map->upper_markers.present ? map->upper_markers.high : all.high;
    *lower_bound = map->lower_markers.present ? map->lower_markers.low : all.low;
    *extent = typemap_subtract(map, upper_bound, *lower_bound);
}
