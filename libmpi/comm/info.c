#include "libmpi/comm/info.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "libmpi/base/error.h"

static void free_entry(struct info_entry entry)
{
    free(entry.key);
    free(entry.value);
}

static void destroy(struct object *object)
{
    struct info *info = container_of(object, struct info, object);
    for (int i = 0; i < info->count; i++)
        free_entry(info->entries[i]);
    free(info->entries);
    free(info);
}

int info_create(struct info **result)
{
    *result = calloc(1, sizeof **result);
    if (!*result)
        return error_no_memory("an info object");
    object_init(&(*result)->object, destroy);
    return 0;
}

/* Returns the count if the key is not set. */
static int index_of(const struct info *info, const char *key)
{
    int index = 0;
    while (index < info->count && strcmp(info->entries[index].key, key) != 0)
        index++;
    return index;
}

static int append(struct info *info, const char *key, const char *value)
{
    struct info_entry entry = {strdup(key), strdup(value)};
    struct info_entry *entries = NULL;
    if (entry.key && entry.value)
        entries = reallocarray(info->entries, (size_t)info->count + 1, sizeof *entries);
    if (!entries) {
        free_entry(entry);
        return error_no_memory("an info key");
    }
    info->entries = entries;
    entries[info->count++] = entry;
    return 0;
}

int info_dup(const struct info *info, struct info **result)
{
    TRY(info_create(result));
    int error = 0;
    for (int i = 0; i < info->count && !error; i++)
        error = append(*result, info->entries[i].key, info->entries[i].value);
    if (error)
        object_release(&(*result)->object);
    return error;
}

int info_check_key(const char *key)
{
    size_t length = strlen(key);
    if (length == 0 || length > INFO_KEY_LIMIT)
        return error_new(ERR_INFO_KEY, "key \"%.40s\" has %zu characters, but must have 1 to %d",
                         key, length, INFO_KEY_LIMIT);
    return 0;
}

int info_set(struct info *info, const char *key, const char *value)
{
    TRY(info_check_key(key));
    if (strlen(value) > INFO_VALUE_LIMIT)
        return error_new(ERR_INFO_VALUE,
                         "the value of \"%s\" has %zu characters, but may have at most %d", key,
                         strlen(value), INFO_VALUE_LIMIT);
    int index = index_of(info, key);
    if (index == info->count)
        return append(info, key, value);
    char *copy = strdup(value);
    if (!copy)
        return error_no_memory("an info value");
    free(info->entries[index].value);
    info->entries[index].value = copy;
    return 0;
}

int info_delete(struct info *info, const char *key)
{
    TRY(info_check_key(key));
    int index = index_of(info, key);
    if (index == info->count)
        return error_new(ERR_INFO_NOKEY, "key \"%s\" is not set in the info object", key);
    free_entry(info->entries[index]);
    info->count--;
    memmove(&info->entries[index], &info->entries[index + 1],
            (size_t)(info->count - index) * sizeof *info->entries);
    return 0;
}

const char *info_find(const struct info *info, const char *key)
{
    if (!info)
        return NULL;
    int index = index_of(info, key);
    return index < info->count ? info->entries[index].value : NULL;
}

/* A path that is too long for a value is left out, since every key is optional. */
int info_describe_process(struct info *info)
{
    struct utsname host;
    char folder[INFO_VALUE_LIMIT + 1];
    if (strlen(program_invocation_name) <= INFO_VALUE_LIMIT)
        TRY(info_set(info, "command", program_invocation_name));
    if (getcwd(folder, sizeof folder))
        TRY(info_set(info, "wdir", folder));
    uname(&host);
    TRY(info_set(info, "host", host.nodename));
    return info_set(info, "arch", host.machine);
}

int info_describe_memory(struct info *info)
{
    return info_set(info, "mpi_memory_alloc_kinds", "mpi,system");
}
