#include "libmpi/net/outsiders.h"

#include <search.h>
#include <stdlib.h>
#include <sys/random.h>

#include "libmpi/base/error.h"
#include "tracing/trace.h"

int outsider_count;

static struct outsider **outsiders; /* by number, less the world's size */
static void *by_identity;           /* a tsearch tree of the same */

/* Every rank must come to the same number by itself, so only a job of one can draw lots. */
static uint64_t own_job(void)
{
    static uint64_t job;
    if (job || (boot.size == 1 && getentropy(&job, sizeof job) == 0))
        return job;
    job = boot.launch;
    for (const char *next = boot.job; *next; next++) {
        job = (job ^ (unsigned char)*next) * UINT64_C(0x9e3779b97f4a7c15);
        job ^= job >> 29;
    }
    return job;
}

struct outsider *outsider_of(int peer)
{
    return outsiders[peer - boot.size];
}

struct identity identity_of(int peer)
{
    return is_outsider(peer) ? outsider_of(peer)->identity : (struct identity){own_job(), peer};
}

static int compare_identities(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct identity));
}

int identity_find(struct identity identity)
{
    if (identity.job == own_job() && identity.rank >= 0 && identity.rank < boot.size)
        return (int)identity.rank;
    struct outsider **found = tfind(&identity, &by_identity, compare_identities);
    return found ? (*found)->number : -1;
}

int outsiders_add(struct identity identity, int *peer)
{
    struct outsider **grown = reallocarray(outsiders, (size_t)outsider_count + 1, sizeof *grown);
    if (grown)
        outsiders = grown;
    struct outsider *outsider = grown ? malloc(sizeof *outsider) : NULL;
    if (outsider)
        *outsider = (struct outsider){identity, boot.size + outsider_count, 0, ""};
    if (!outsider || !tsearch(outsider, &by_identity, compare_identities)) {
        free(outsider);
        return error_no_memory("a process of another job");
    }
    outsiders[outsider_count++] = outsider;
    trace_activity();
    board->outside_peers = outsider_count;
    *peer = outsider->number;
    return 0;
}

void outsiders_stop(void)
{
    tdestroy(by_identity, free);
    free(outsiders);
    by_identity = outsiders = NULL;
    outsider_count = 0;
}
