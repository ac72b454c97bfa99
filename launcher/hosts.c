#include "launcher/hosts.h"

#include <string.h>
#include <sys/utsname.h>

#include "launcher/words.h"

bool hosts_is_this_one(const char *name)
{
    static struct utsname own;
    if (!own.nodename[0])
        uname(&own);
    const char *slurm_name = getenv("SLURMD_NODENAME");
    size_t short_length = strcspn(own.nodename, ".");
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0 ||
           strcasecmp(name, own.nodename) == 0 || (slurm_name && strcmp(name, slurm_name) == 0) ||
           (strlen(name) == short_length && strncasecmp(name, own.nodename, short_length) == 0);
}

static int number_of(struct hosts *hosts, const char *name)
{
    bool is_local = hosts_is_this_one(name);
    for (int index = hosts->count - 1; index >= 0; index--) {
        const struct host_entry *entry = &hosts->entries[index];
        if (is_local ? hosts_is_this_one(entry->name) : strcasecmp(entry->name, name) == 0)
            return entry->host;
    }
    return hosts->distinct++;
}

static bool is_alike(const struct host_entry *a, const struct host_entry *b)
{
    return a->host == b->host && strcmp(a->adapter, b->adapter) == 0 &&
           strcmp(a->port, b->port) == 0 && strcmp(a->hydra_words, b->hydra_words) == 0;
}

void hosts_add(struct hosts *hosts, struct host_entry entry)
{
    entry.host = number_of(hosts, entry.name);
    if (hosts->count > 0 && is_alike(&hosts->entries[hosts->count - 1], &entry)) {
        int *slots = &hosts->entries[hosts->count - 1].slots;
        *slots = (int)min64(*slots + entry.slots, MOST_RANKS);
        return;
    }
    hosts->entries = allocated(reallocarray(hosts->entries, hosts->count + 1, sizeof entry));
    hosts->entries[hosts->count++] = entry;
}

void hosts_give_each(struct hosts *hosts, int slots)
{
    int kept = 0;
    for (int index = 0; index < hosts->count; index++) {
        if (hosts->entries[index].host == kept) {
            hosts->entries[kept] = hosts->entries[index];
            hosts->entries[kept++].slots = slots;
        }
    }
    hosts->count = kept;
}

/* Whether the entries from `period` on only do what starting over would. */
static bool repeats_after(const struct hosts *hosts, int period, bool holds_all_ranks)
{
    if (!holds_all_ranks && hosts->count % period != 0)
        return false;
    for (int index = period; index < hosts->count; index++) {
        const struct host_entry *entry = &hosts->entries[index], *earlier = entry - period;
        bool may_be_short = holds_all_ranks && index == hosts->count - 1;
        if (!is_alike(entry, earlier) || entry->slots > earlier->slots ||
            (entry->slots < earlier->slots && !may_be_short))
            return false;
    }
    return true;
}

void hosts_fit(struct hosts *hosts, int size)
{
    int used = 0, left = size;
    for (hosts->distinct = 0; used < hosts->count && left > 0; used++) {
        struct host_entry *entry = &hosts->entries[used];
        entry->slots = (int)min64(entry->slots, left);
        left -= entry->slots;
        hosts->distinct = (int)max64(hosts->distinct, entry->host + 1);
    }
    hosts->count = used;
    for (int period = 1; period < hosts->count; period++)
        if (repeats_after(hosts, period, left == 0))
            hosts->count = period;
}

int64_t hosts_slots(const struct hosts *hosts)
{
    int64_t slots = 0;
    for (int index = 0; index < hosts->count; index++)
        slots += hosts->entries[index].slots;
    return slots;
}

const struct host_entry *hosts_entry_of(const struct hosts *hosts, int rank)
{
    int index = 0;
    while ((rank -= hosts->entries[index].slots) >= 0)
        index = (index + 1) % hosts->count;
    return &hosts->entries[index];
}

int hosts_ranks_below(const struct hosts *hosts, int host, int rank)
{
    int found = 0;
    for (int index = 0; rank > 0; index = (index + 1) % hosts->count) {
        const struct host_entry *entry = &hosts->entries[index];
        if (entry->host == host)
            found += (int)min64(entry->slots, rank);
        rank -= entry->slots;
    }
    return found;
}
