#include "libmpi/net/shm/cma.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "libmpi/boot/boot.h"
#include "libmpi/net/shm/segment.h"

/* Why the system will not do it at all, once that is known. */
static char refusal[160];

void cma_start(void)
{
    struct mailbox *own = &segment.mailboxes[boot.local_rank];
    struct stat namespace;
    own->pid = getpid();
    own->pid_namespace = stat("/proc/self/ns/pid", &namespace) == 0 ? namespace.st_ino : 0;
    /* Yama otherwise admits only ancestors. Other users stay barred, and failure is harmless. */
    if (settings.smp_use_cma && boot.local_size > 1)
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

const char *cma_expose(int peer, void *base, size_t size, bool writable, struct exposure *exposure)
{
    (void)peer, (void)size, (void)writable;
    *exposure = (struct exposure){.remote.address = (uintptr_t)base};
    exposure->cause = settings.smp_use_cma ? CAUSE_FORBIDDEN : CAUSE_SETTING;
    if (!settings.smp_use_cma)
        return "MV2_SMP_USE_CMA=0 turns cross-memory attach off";
    return refusal[0] ? refusal : NULL;
}

/* Returns an errno. The kernel moves at most 2 GiB at a time, and stops short at a bad page. */
static int copy(pid_t pid, const struct move *move)
{
    for (size_t done = 0; done < move->size;) {
        struct iovec local = {move->local + done, move->size - done};
        struct iovec remote = {(void *)(uintptr_t)(move->remote.address + done), local.iov_len};
        ssize_t moved = move->is_write ? process_vm_writev(pid, &local, 1, &remote, 1, 0)
                                       : process_vm_readv(pid, &local, 1, &remote, 1, 0);
        if (moved <= 0)
            return moved < 0 ? errno : EFAULT;
        done += (size_t)moved;
    }
    return 0;
}

void cma_move(struct move *move)
{
    const struct mailbox *other = &segment.mailboxes[boot_local_rank_of(move->peer)];
    if (other->pid_namespace != segment.mailboxes[boot.local_rank].pid_namespace) {
        move->cause = CAUSE_FORBIDDEN;
        move->done(move, "cross-memory attach cannot reach a rank in another PID namespace");
        return;
    }
    int cause = copy(other->pid, move);
    if (cause == 0) {
        move->done(move, NULL);
    } else if (cause == EPERM || cause == ENOSYS || cause == EACCES) {
        snprintf(refusal, sizeof refusal, "the system refuses cross-memory attach (%s)",
                 strerror(cause));
        move->cause = CAUSE_FORBIDDEN;
        move->done(move, refusal);
    } else {
        char failure[sizeof refusal];
        snprintf(failure, sizeof failure, "cross-memory attach cannot reach the buffer (%s)",
                 strerror(cause));
        move->cause = CAUSE_BUFFER;
        move->done(move, failure);
    }
}
