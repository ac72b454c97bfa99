/* An encoded group is its members' world ranks. */
#include "libmpi/comm/group_wire.h"

#include <stdlib.h>

#include "libmpi/base/error.h"

int group_encode(const struct group *group, void **bytes, int64_t *size)
{
    int *peers = calloc((size_t)group->map.size + 1, sizeof *peers);
    if (!peers)
        return error_no_memory("sending a group");
    for (int rank = 0; rank < group->map.size; rank++)
        peers[rank] = rank_map_peer(&group->map, rank);
    *bytes = peers;
    *size = group->map.size * (int64_t)sizeof *peers;
    return 0;
}

int group_decode(const void *bytes, int64_t size, struct group **result)
{
    struct rank_map map = {.size = (int)(size / (int64_t)sizeof(int)), .table = bytes};
    return group_from_map(&map, result);
}
