#include "tracing/recorder/habits.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "libmpi/base/compiler.h"

#define LONGEST_REST_PER_RANK (10 * MILLISECOND) /* beyond the shortest */
#define LONGEST_REST (4 * SECOND)
#define REST_PER_WORK 40

/* A scheduler signals the ranks and the recorder together, and their ends are worth logging. */
#define WAIT_AFTER_SIGNAL SECOND

static volatile sig_atomic_t asked_to_end;
sigset_t habits_waiting_mask;

static void note_signal(int number)
{
    (void)number;
    asked_to_end = 1;
}

static void handle_signals(void)
{
    const int ending[] = {SIGTERM, SIGINT, SIGHUP};
    /* A scheduler's notices to a job, which reach all its processes; and `ulimit -f`. */
    const int ignored[] = {SIGUSR1, SIGUSR2, SIGXFSZ};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t index = 0; index < ARRAY_LENGTH(ending); index++) {
        sigaddset(&blocked, ending[index]);
        signal(ending[index], note_signal);
    }
    for (size_t index = 0; index < ARRAY_LENGTH(ignored); index++)
        signal(ignored[index], SIG_IGN);
    sigprocmask(SIG_BLOCK, &blocked, &habits_waiting_mask);
}

/* The kernel keeps it within the job's cpuset. */
static void unbind(void)
{
    static unsigned long all[1024];
    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, (cpu_set_t *)all);
}

void habits_adopt(void)
{
    unbind();
    handle_signals();
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

int64_t habits_time_to_end(void)
{
    static int64_t signalled_at;
    if (asked_to_end && !signalled_at)
        signalled_at = clock_now();
    return signalled_at ? signalled_at + WAIT_AFTER_SIGNAL : INT64_MAX;
}

int64_t habits_rest(int ranks, int64_t work)
{
    int64_t longest = min64(SHORTEST_REST + ranks * LONGEST_REST_PER_RANK, LONGEST_REST);
    return min64(max64(work * REST_PER_WORK, SHORTEST_REST), longest);
}
