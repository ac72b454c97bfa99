#include "libmpi/boot/own_launcher.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libmpi/base/pmi_line.h"
#include "tracing/recorder_path.h"
#include "tracing/spawn.h"

/* Returns 0 or an errno value. */
static int run(char *path, int socket)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (!cause)
        cause =
            posix_spawn(&(pid_t){0}, path, &actions, &attributes,
                        (char *[]){path, PMI_FOR_PARENT, program_invocation_name, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

int own_launcher_start(int class, int *socket)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_new(class, "cannot make a socket for mpiexec: %s", strerror(errno));
    char *path = path_from_library(MPIEXEC_FROM_LIBRARY);
    int cause = path ? run(path, ends[1]) : errno;
    int error = cause || !path ? error_new(class, "cannot run %s: %s", path ? path : "mpiexec",
                                           strerror(cause))
                               : 0;
    free(path);
    close(ends[1]);
    if (error)
        close(ends[0]);
    *socket = ends[0];
    return error;
}
