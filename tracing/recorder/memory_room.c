#include "tracing/recorder/memory_room.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Versions 2 and 1. The file cache counts as used, but is given up before anything is killed. */
static const struct hierarchy {
    const char *mark; /* comes before the group's path in /proc/PID/cgroup */
    const char *root, *limit, *usage, *active_cache, *inactive_cache;
} hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_active_file ", "total_inactive_file "},
};

/* The number after `key` at the start of a line, or -1. */
static int64_t read_number(const char *folder, const char *name, const char *key)
{
    char line[PATH_MAX + NAME_MAX + 1];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (!file)
        return -1;
    int64_t number = -1;
    while (number < 0 && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *digits = line + strlen(key), *end;
        number = strtoll(digits, &end, 10);
        if (end == digits)
            number = -1;
    }
    fclose(file);
    return number;
}

/* Any group above the process's own may be the one with the limit. */
static void bound_by_groups(struct memory_room *room, const struct hierarchy *hierarchy,
                            const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", hierarchy->root, (int)strcspn(group, "\n"), group);
    for (; strlen(folder) >= strlen(hierarchy->root); *strrchr(folder, '/') = '\0') {
        int64_t limit = read_number(folder, hierarchy->limit, "");
        int64_t usage = read_number(folder, hierarchy->usage, "");
        if (limit < 0 || usage < 0)
            continue;
        int64_t cache = max64(read_number(folder, "memory.stat", hierarchy->active_cache), 0) +
                        max64(read_number(folder, "memory.stat", hierarchy->inactive_cache), 0);
        int64_t left = max64(limit - max64(usage - cache, 0), 0);
        if (room->bytes < 0 || left < room->bytes)
            *room = (struct memory_room){left, "cgroup"};
    }
}

struct memory_room memory_room_of(pid_t pid)
{
    struct memory_room room = {read_number("/proc", "meminfo", "MemAvailable:") * 1024, "host"};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/proc/%d/cgroup", pid);
    FILE *groups = fopen(line, "re");
    if (!groups)
        return room;
    while (fgets(line, sizeof line, groups)) {
        const char *rest = line + strspn(line, "0123456789");
        for (size_t index = 0; index < ARRAY_LENGTH(hierarchies); index++) {
            const char *mark = hierarchies[index].mark;
            if (strncmp(rest, mark, strlen(mark)) == 0)
                bound_by_groups(&room, &hierarchies[index], rest + strlen(mark));
        }
    }
    fclose(groups);
    return room;
}
