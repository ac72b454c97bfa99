#include "launcher/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/program.h"
#include "launcher/spawned_job.h"
#include "libmpi/base/clock.h"

/* For what the ranks leave running, such as the `tee` behind a redirection, to end by itself. */
#define LEFTOVER_GRACE (250 * MILLISECOND)
/* Some processes outlast SIGKILL: those stuck in the kernel, and another user's. */
#define KILL_PATIENCE SECOND
/* For the recorder to write the final logs. */
#define DETACHED_PATIENCE (5 * SECOND)
#define DETACHED_PATIENCE_PER_RANK (10 * MILLISECOND)

struct request {
    enum { START_RANK, SIGNAL_RANKS, FINISH } kind;
    int rank, value; /* the application's number, or the signal's */
};

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(RANK_DESCRIPTORS * sizeof(int))];
};

/* Each process's end of the socket between the two. */
static int channel;
static pid_t keeper_pid;

/* Kills every process of the job's session but the keeper, and returns whether it found any. */
static bool kill_session(void)
{
    bool found = false;
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != keeper_pid && getsid(pid) == keeper_pid)
            found |= kill(pid, SIGKILL) == 0;
    }
    closedir(processes);
    return found;
}

/* In the keeper. */

static const struct plan *job;
static sigset_t mask_for_ranks;
static int child_signals;
static pid_t *rank_pids; /* 0 unless the rank is running */
static void *rank_tree;  /* the places in rank_pids that are not 0, ordered by pid */

static int compare_pids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

static void report(struct keeper_event event)
{
    send(channel, &event, sizeof event, MSG_NOSIGNAL);
}

static _Noreturn void become_rank(struct request request, const int *descriptors)
{
    /* A group of its own, so that a signal reaches the program behind a wrapper script too. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper_pid)
        _exit(STATUS_FAILURE);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(descriptors[stream], stream);
    fcntl(descriptors[RANK_PMI_SOCKET], F_SETFD, 0);
    sigprocmask(SIG_SETMASK, &mask_for_ranks, NULL);
    struct place place = {request.rank, request.rank, job->size, descriptors[RANK_PMI_SOCKET],
                          NULL};
    if (request.rank >= job->size)
        spawned_job_execute(job, place.pmi_socket);
    else
        program_execute(job, &job->programs[request.value], &place);
    report((struct keeper_event){RANK_CANNOT_RUN, request.rank, errno});
    _exit(STATUS_CANNOT_RUN);
}

/* Returns 0 or an errno. */
static int fork_rank(struct request request, const int *descriptors)
{
    pid_t pid = fork();
    if (pid < 0)
        return errno;
    if (pid == 0)
        become_rank(request, descriptors);
    setpgid(pid, pid); /* Here too, as either process may run first. */
    rank_pids[request.rank] = pid;
    if (tsearch(&rank_pids[request.rank], &rank_tree, compare_pids))
        return 0;
    rank_pids[request.rank] = 0;
    kill(pid, SIGKILL);
    return ENOMEM;
}

static void start_rank(struct request request, struct msghdr *message)
{
    int error = EMFILE;
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (header && !(message->msg_flags & MSG_CTRUNC)) {
        int descriptors[RANK_DESCRIPTORS];
        memcpy(descriptors, CMSG_DATA(header), sizeof descriptors);
        error = fork_rank(request, descriptors);
        for (int index = 0; index < RANK_DESCRIPTORS; index++)
            close(descriptors[index]);
    }
    report((struct keeper_event){RANK_FORKED, request.rank, error});
}

static void signal_ranks(int number)
{
    for (int rank = 0; rank < job->size + MOST_SPAWNED_JOBS; rank++) {
        pid_t pid = rank_pids[rank];
        /* Another mpiexec must stop its own ranks first. */
        if (rank == job->size && number == SIGSTOP)
            number = SIGTSTP;
        if (pid > 0)
            kill(getpgid(pid) == pid ? -pid : pid, number);
    }
}

/* Returns whether any child is left. Orphans become our children, so that covers descendants. */
static bool reap(void)
{
    struct signalfd_siginfo pending;
    (void)!read(child_signals, &pending, sizeof pending);
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        pid_t **found = tfind(&pid, &rank_tree, compare_pids);
        if (found) {
            int rank = (int)(*found - rank_pids);
            tdelete(&pid, &rank_tree, compare_pids);
            rank_pids[rank] = 0;
            report((struct keeper_event){RANK_ENDED, rank, status});
        }
    }
    return pid == 0;
}

/* Returns whether they all ended in that time. */
static bool wait_for_descendants(int64_t patience)
{
    int64_t deadline = clock_now() + patience;
    while (reap()) {
        int64_t left = deadline - clock_now();
        if (left <= 0)
            return false;
        struct timespec timeout = clock_timespec(left);
        ppoll(&(struct pollfd){.fd = child_signals, .events = POLLIN}, 1, &timeout, NULL);
    }
    return true;
}

/* Returns false at the end of the job, or of mpiexec. */
static bool serve_request(void)
{
    struct request request;
    union descriptor_space space;
    struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof request},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    if (recvmsg(channel, &message, MSG_CMSG_CLOEXEC) != sizeof request)
        return false;
    if (request.kind == START_RANK)
        start_rank(request, &message);
    else if (request.kind == SIGNAL_RANKS)
        signal_ranks(request.value);
    else
        wait_for_descendants(LEFTOVER_GRACE);
    return request.kind != FINISH;
}

static bool prepare_keeper(void)
{
    keeper_pid = getpid();
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

    /* Whoever reads mpiexec's output must see its end when mpiexec is gone. */
    int nothing = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    close(nothing);

    /* Another name, so that a user's `killall -9 mpiexec` spares the one who cleans up. */
    prctl(PR_SET_NAME, "mpi-keeper");
    rank_pids = calloc(job->size + MOST_SPAWNED_JOBS, sizeof *rank_pids);
    return rank_pids && child_signals >= 0 && setsid() > 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static _Noreturn void run_keeper(void)
{
    if (!prepare_keeper())
        _exit(STATUS_FAILURE);
    struct pollfd sources[] = {{.fd = channel, .events = POLLIN},
                               {.fd = child_signals, .events = POLLIN}};
    do {
        poll(sources, ARRAY_LENGTH(sources), -1);
        if (sources[1].revents)
            reap();
    } while (!sources[0].revents || serve_request());

    signal_ranks(SIGKILL);
    int64_t deadline = clock_now() + KILL_PATIENCE;
    while (reap() && kill_session() && clock_now() < deadline)
        wait_for_descendants(10 * MILLISECOND);
    report((struct keeper_event){.kind = JOB_GONE});
    wait_for_descendants(DETACHED_PATIENCE + job->size * DETACHED_PATIENCE_PER_RANK);
    _exit(0);
}

/* In mpiexec. */

int keeper_start(const struct plan *plan, const sigset_t *rank_mask)
{
    job = plan;
    mask_for_ranks = *rank_mask;
    signal(SIGCHLD, SIG_DFL); /* If it came ignored, there would be no statuses to wait for. */
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (keeper_pid = fork()) < 0)
        return -1;
    bool is_keeper = keeper_pid == 0;
    channel = ends[is_keeper];
    close(ends[!is_keeper]);
    if (is_keeper)
        run_keeper();
    return channel;
}

bool keeper_start_rank(int rank, int application, const int descriptors[RANK_DESCRIPTORS])
{
    struct request request = {START_RANK, rank, application};
    union descriptor_space space = {.header = {.cmsg_len = CMSG_LEN(RANK_DESCRIPTORS * sizeof(int)),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&space.header), descriptors, RANK_DESCRIPTORS * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof request},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    return sendmsg(channel, &message, MSG_NOSIGNAL) == sizeof request;
}

void keeper_signal_ranks(int number)
{
    struct request request = {.kind = SIGNAL_RANKS, .value = number};
    send(channel, &request, sizeof request, MSG_NOSIGNAL);
}

void keeper_finish(void)
{
    struct request request = {.kind = FINISH};
    send(channel, &request, sizeof request, MSG_NOSIGNAL);
}

int keeper_next_event(struct keeper_event *event)
{
    ssize_t size = recv(channel, event, sizeof *event, MSG_DONTWAIT);
    if (size == sizeof *event)
        return 1;
    return size < 0 && errno == EAGAIN ? 0 : -1;
}

void keeper_wait(void)
{
    /* The keeper is left unreaped, so that its number cannot become another session's. */
    siginfo_t end = {0};
    close(channel);
    TEMP_FAILURE_RETRY(waitid(P_PID, keeper_pid, &end, WEXITED | WNOWAIT));
    if (end.si_code != CLD_EXITED)
        kill_session();
    waitpid(keeper_pid, NULL, 0);
}
