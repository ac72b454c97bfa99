/* What the kernel tells of how a process ended, to one that is not its parent. */
#ifndef RECORDER_FATE_H
#define RECORDER_FATE_H

#include <sys/types.h>

#include "libmpi/base/compiler.h"

struct fate {
    int handle;           /* a pidfd, or -1 */
    char *cgroup_counter; /* the file that counts its cgroup's out-of-memory kills, or NULL */
    int64_t kills_before; /* that count, or else the host's, while it lived; negative if unknown */

    /* Once it has ended; negative if unknown. */
    int wait_status;
    int64_t oom_kills; /* since it was last seen alive */
};

void fate_open(struct fate *fate, pid_t pid);
/* A recent value for `kills_before`. Take it before finding the process alive. */
int64_t fate_count_kills(const struct fate *fate);
/* True if it surely has not ended: one cheap system call. */
bool fate_is_open(const struct fate *fate);
/* `zombie_status` is what /proc showed before the process was reaped, or negative. */
void fate_settle(struct fate *fate, int zombie_status);

#endif
