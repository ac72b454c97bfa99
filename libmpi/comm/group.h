/*
 * Groups: ordered sets of processes, which never change once made. One whose peer numbers are
 * evenly spaced has no table. Every result is a new reference, to be freed with object_release;
 * an empty result is always `group_empty`. Ranks are checked here.
 */
#ifndef COMM_GROUP_H
#define COMM_GROUP_H

#include "libmpi/base/object.h"
#include "libmpi/base/rank_map.h"

struct group {
    struct object object;
    struct rank_map map;
    int rank; /* this process's, or UNDEFINED */
    int table[];
};

/* Numbered as in the MPICH ABI. */
enum comparison { COMPARE_IDENTICAL, COMPARE_CONGRUENT, COMPARE_SIMILAR, COMPARE_UNEQUAL };

extern INTERNAL struct group *const group_empty;

/* The group of a map's peers, which must differ from each other. The map is not kept. */
int group_from_map(const struct rank_map *map, struct group **result);

/* A member's rank in `to` is UNDEFINED if it has none there; RANK_NULL stays as it is. */
int group_translate_ranks(const struct group *from, int count, const int *ranks,
                          const struct group *to, int *translated);
int group_compare(const struct group *first, const struct group *second, int *comparison);
/* Finds the first rank of `part` that is not in `whole`, or UNDEFINED. */
int group_find_outsider(const struct group *part, const struct group *whole, int *rank);

int group_union(const struct group *first, const struct group *second, struct group **result);
int group_intersection(const struct group *first, const struct group *second,
                       struct group **result);
int group_difference(const struct group *first, const struct group *second, struct group **result);

int group_include(const struct group *group, int count, const int *ranks, struct group **result);
int group_exclude(const struct group *group, int count, const int *ranks, struct group **result);
/* A range is a first rank, a last one and a stride. */
int group_include_ranges(const struct group *group, int count, int ranges[][3],
                         struct group **result);
int group_exclude_ranges(const struct group *group, int count, int ranges[][3],
                         struct group **result);

#endif
