/*
 * mvdiag-recorder: turns the boards of one job's ranks on one host into logs. The library starts
 * it (protocol.h). It goes round the ranks, resting between rounds in proportion to their cost,
 * and answers ranks in between.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libmpi/base/clock.h"
#include "libmpi/base/say.h"
#include "tracing/recorder/server.h"
#include "tracing/schema.h"

#define SHORTEST_REST (500 * MILLISECOND)
#define LONGEST_REST_PER_RANK (10 * MILLISECOND) /* beyond the shortest */
#define LONGEST_REST (4 * SECOND)
#define REST_PER_WORK 40

#define WAIT_FOR_FIRST_RANK (10 * SECOND)
#define WAIT_FOR_OTHER_RANKS (2 * SECOND)
/* A scheduler signals the ranks and the recorder together, and their ends are worth logging. */
#define WAIT_AFTER_SIGNAL SECOND

static volatile sig_atomic_t asked_to_end;
static sigset_t blocked_while_waiting;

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
    sigprocmask(SIG_BLOCK, &blocked, &blocked_while_waiting);
}

/* The kernel keeps it within the job's cpuset. */
static void unbind(void)
{
    static unsigned long all[1024];
    memset(all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, (cpu_set_t *)all);
}

/* Leaves behind what the rank passed on. Returns the listening socket, in the child, or -1. */
static int detach(void)
{
    closefrom(STDERR_FILENO + 1);
    int listener = dup(STDIN_FILENO);
    if (listener < 0 || daemon(1, 0) < 0)
        return -1;
    unbind();
    handle_signals();
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    return listener;
}

static int64_t time_to_leave(const struct server *server)
{
    static int64_t signalled_at;
    if (asked_to_end && !signalled_at)
        signalled_at = clock_now();
    int64_t time = signalled_at ? signalled_at + WAIT_AFTER_SIGNAL : INT64_MAX;
    if (server->following)
        return time;
    if (server->greeted >= server->local_size)
        return 0;
    return min64(time, server->latest_news_at +
                           (server->greeted ? WAIT_FOR_OTHER_RANKS : WAIT_FOR_FIRST_RANK));
}

static int64_t rest_after(const struct server *server, int64_t work)
{
    int64_t longest =
        min64(SHORTEST_REST + server->following * LONGEST_REST_PER_RANK, LONGEST_REST);
    return min64(max64(work * REST_PER_WORK, SHORTEST_REST), longest);
}

static void record(struct server *server)
{
    int64_t now = clock_now(), work = 0;
    int64_t round_at = now + SHORTEST_REST, heartbeat_at = now + LOG_HEARTBEAT_INTERVAL;
    struct rank *turn = NULL; /* NULL between rounds */
    for (; now < time_to_leave(server); now = clock_now()) {
        if (!turn && now >= round_at) {
            turn = server->node.ranks;
            round_at = now + SHORTEST_REST;
            work = 0;
        }
        bool round_ended = false;
        if (turn) {
            int64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
            server_look(server, turn);
            work += clock_read(CLOCK_PROCESS_CPUTIME_ID) - before;
            turn = turn->next;
            round_ended = !turn;
            round_at = clock_now() + rest_after(server, work);
        }
        /* A heartbeat is freshest at the end of a round, so it may come a little early for that. */
        if (now >= heartbeat_at - (round_ended ? SHORTEST_REST : 0)) {
            server_write_heartbeat(server, false);
            heartbeat_at = now + LOG_HEARTBEAT_INTERVAL;
        }
        int64_t wake_at = turn ? 0 : min64(min64(round_at, heartbeat_at), time_to_leave(server));
        server_serve(server, wake_at - clock_now(), &blocked_while_waiting);
    }

    for (struct rank *rank = server->node.ranks; rank; rank = rank->next)
        server_look(server, rank);
    server_write_heartbeat(server, true);
}

static bool input_is_listening(void)
{
    int listening = 0;
    socklen_t size = sizeof listening;
    return getsockopt(STDIN_FILENO, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening;
}

int main(int argc, char **argv)
{
    static struct server server;
    if (argc != 6 || !input_is_listening()) {
        say("the MPI library starts this program when MV2_TRACE is set; it is not a command");
        return 2;
    }
    /* This is the only way to keep libdw's search for debug files from asking a server. */
    unsetenv("DEBUGINFOD_URLS");
    server.parent_folder = argv[1];
    server.job = argv[2];
    server.local_size = (int)strtol(argv[3], NULL, 10);
    server.launch = argv[4];
    server.node.number = (int)strtol(argv[5], NULL, 10);
    server.listener = detach();
    if (server.listener < 0 || !server_start(&server))
        return 1;
    record(&server);
    return 0;
}
