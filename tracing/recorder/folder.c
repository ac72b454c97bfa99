#include "tracing/recorder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tracing/schema.h"

enum { LONGEST_JOB_NAME = 200 };

/* Returns a descriptor, or -1. These folders may be a team's, so the user's umask rules them. */
static int make_and_open(const char *path)
{
    char *copy = strdup(path);
    if (!copy)
        return -1;
    int cause = 0;
    for (char *end = copy; *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        if (mkdir(copy, 0777) < 0 && errno != EEXIST && errno != ENOENT)
            cause = errno;
        *end = kept;
    }
    free(copy);
    int descriptor = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT && cause)
        errno = cause;
    return descriptor;
}

bool folder_has_log_of(const struct folder *folder, int rank)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, LOG_RANK_FILE, rank);
    struct stat status;
    return fstatat(folder->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool may_share(const struct folder *folder, int rank)
{
    struct stat status;
    return fstat(folder->descriptor, &status) == 0 && status.st_uid == geteuid() &&
           !folder_has_log_of(folder, rank);
}

/* Gives EEXIST if the name is another job's. */
static int try_name(struct folder *folder, int parent, bool spans_hosts, int rank)
{
    bool made = mkdirat(parent, folder->name, 0700) == 0;
    if (!made && (errno != EEXIST || !spans_hosts))
        return errno;
    folder->descriptor =
        openat(parent, folder->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->descriptor < 0)
        return made ? errno : EEXIST;
    if (made || may_share(folder, rank))
        return 0;
    close(folder->descriptor);
    return EEXIST;
}

int folder_claim(struct folder *folder, const char *parent, const char *job, bool spans_hosts,
                 int rank)
{
    int parent_descriptor = make_and_open(parent);
    if (parent_descriptor < 0)
        return errno;
    umask(077);

    int length = snprintf(folder->name, sizeof folder->name, "%.*s", LONGEST_JOB_NAME, job);
    for (char *slash; (slash = strchr(folder->name, '/'));)
        *slash = '_';
    int error;
    for (int next = 2; (error = try_name(folder, parent_descriptor, spans_hosts, rank)) == EEXIST;)
        snprintf(folder->name + length, sizeof folder->name - length, ".%d", next++);
    close(parent_descriptor);
    return error;
}

static int write_all(int file, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(file, bytes, size);
        if (written < 0)
            return errno;
        bytes += written;
        size -= (size_t)written;
    }
    return 0;
}

int folder_replace(const struct folder *folder, const char *name, const void *bytes, size_t size)
{
    char draft[NAME_MAX + 1];
    snprintf(draft, sizeof draft, ".%s.new", name);
    int file = openat(folder->descriptor, draft,
                      O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0)
        return errno;
    int error = write_all(file, bytes, size);
    if (close(file) < 0 && !error) /* NFS reports a full disk only here */
        error = errno;
    if (!error && renameat(folder->descriptor, draft, folder->descriptor, name) < 0)
        error = errno;
    if (error)
        unlinkat(folder->descriptor, draft, 0);
    return error;
}
