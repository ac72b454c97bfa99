/*
 * Which process each rank of a group is. A process is named by its peer number: its world rank
 * if it belongs to this job, and a number from the world's size upward if it does not.
 */
#ifndef BASE_RANK_MAP_H
#define BASE_RANK_MAP_H

struct rank_map {
    int size;
    int first, stride; /* describe the map when there is no table */
    const int *table;
};

static inline int rank_map_peer(const struct rank_map *map, int rank)
{
    return map->table ? map->table[rank] : map->first + rank * map->stride;
}

#endif
