/* See proc(5). A descriptor of /proc/PID stays with its process, whoever gets the id next. */
#include "mvdiag/support/process_status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libmpi/base/clock.h"

enum { STATE_FIELD = 3, PARENT_FIELD = 4, SESSION_FIELD = 6, START_FIELD = 22 };

static int open_process(int64_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRId64, pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool read_status(int folder, struct process_status *status)
{
    char line[1024] = "";
    struct stat ownership;
    int file = openat(folder, "stat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, line, sizeof line - 1);
    close(file);
    const char *field = length > 0 ? memrchr(line, ')', (size_t)length) : NULL;
    if (!field || field[1] != ' ' || field[2] == 'Z' || field[2] == 'X' ||
        fstat(folder, &ownership) != 0)
        return false;

    int64_t numbers[START_FIELD + 1];
    for (int number = STATE_FIELD; number <= START_FIELD; number++) {
        field = strchr(field + 1, ' ');
        if (!field)
            return false;
        numbers[number] = strtoll(field, NULL, 10);
    }
    *status = (struct process_status){(pid_t)strtol(line, NULL, 10), (pid_t)numbers[PARENT_FIELD],
                                      (pid_t)numbers[SESSION_FIELD], ownership.st_uid,
                                      numbers[START_FIELD]};
    return true;
}

bool process_status_read(int64_t pid, struct process_status *status)
{
    int folder = open_process(pid);
    if (folder < 0)
        return false;
    bool exists = read_status(folder, status);
    close(folder);
    return exists;
}

int64_t process_began(const struct process_status *process)
{
    int64_t suspended = clock_read(CLOCK_BOOTTIME) - clock_now();
    return process->start_ticks * (SECOND / sysconf(_SC_CLK_TCK)) - suspended;
}

bool process_signal(const struct process_status *process, int number)
{
    int folder = open_process(process->pid);
    if (folder < 0)
        return false;
    struct process_status now;
    bool is_sent = read_status(folder, &now) && now.start_ticks == process->start_ticks &&
                   (syscall(SYS_pidfd_send_signal, folder, number, NULL, 0) == 0 ||
                    (errno == ENOSYS && kill(process->pid, number) == 0)); /* before Linux 5.1 */
    close(folder);
    return is_sent;
}
