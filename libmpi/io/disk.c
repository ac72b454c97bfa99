#include "libmpi/io/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libmpi/base/error.h"

static enum error_class class_of(int number)
{
    switch (number) {
    case ENOENT:
        return ERR_NO_SUCH_FILE;
    case EEXIST:
        return ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return ERR_ACCESS;
    case EROFS:
        return ERR_READ_ONLY;
    case ENOSPC:
        return ERR_NO_SPACE;
    case EDQUOT:
        return ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return ERR_FILE_IN_USE;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
        return ERR_BAD_FILE;
    default:
        return ERR_IO;
    }
}

static int failure(const char *name, const char *verb, int number)
{
    return error_new(class_of(number), "cannot %s " FILE_NAME ": %s", verb, name, strerror(number));
}

int disk_error(const struct disk *disk, const char *verb, int number)
{
    return number ? failure(disk->name, verb, number) : 0;
}

const char *disk_path(const char *name)
{
    static const char *const prefixes[] = {
        "ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:", "pvfs2:"};
    for (size_t index = 0; index < ARRAY_LENGTH(prefixes); index++)
        if (strncasecmp(name, prefixes[index], strlen(prefixes[index])) == 0)
            return name + strlen(prefixes[index]);
    return name;
}

int disk_open(struct disk *disk, const char *name, int flags, unsigned permissions)
{
    disk->name = strdup(name);
    if (!disk->name)
        return error_no_memory("a file's name");
    disk->descriptor = TEMP_FAILURE_RETRY(open(disk_path(name), flags | O_CLOEXEC, permissions));
    struct stat facts;
    if (disk->descriptor < 0 || fstat(disk->descriptor, &facts) < 0)
        return failure(name, "open", errno);
    return S_ISDIR(facts.st_mode) ? failure(name, "open", EISDIR) : 0;
}

int disk_close(struct disk *disk)
{
    int descriptor = disk->descriptor;
    disk->descriptor = -1;
    return close(descriptor) < 0 ? failure(disk->name, "close", errno) : 0;
}

void disk_discard(struct disk *disk)
{
    if (disk->descriptor >= 0)
        close(disk->descriptor);
    free(disk->name);
}

int disk_delete(const char *name)
{
    return unlink(disk_path(name)) < 0 ? failure(name, "delete", errno) : 0;
}

int disk_size(const struct disk *disk, int64_t *size)
{
    struct stat facts;
    if (fstat(disk->descriptor, &facts) < 0)
        return failure(disk->name, "find the size of", errno);
    *size = facts.st_size;
    return 0;
}

int disk_resize(struct disk *disk, int64_t size)
{
    disk->is_dirty = true;
    if (TEMP_FAILURE_RETRY(ftruncate(disk->descriptor, size)) < 0)
        return failure(disk->name, "resize", errno);
    return 0;
}

int disk_reserve(struct disk *disk, int64_t size)
{
    disk->is_dirty = true;
    int number = size > 0 ? EINTR : 0;
    while (number == EINTR)
        number = posix_fallocate(disk->descriptor, 0, size);
    return disk_error(disk, "reserve space for", number);
}

int disk_sync(struct disk *disk)
{
    /* EINVAL comes from a device that keeps nothing, such as /dev/null. */
    if (disk->is_dirty && TEMP_FAILURE_RETRY(fdatasync(disk->descriptor)) < 0 && errno != EINVAL)
        return failure(disk->name, "sync", errno);
    disk->is_dirty = false;
    return 0;
}

int disk_read(const struct disk *disk, void *data, int64_t size, int64_t offset, int64_t *got)
{
    for (*got = 0; *got < size;) {
        ssize_t part = TEMP_FAILURE_RETRY(
            pread(disk->descriptor, (char *)data + *got, (size_t)(size - *got), offset + *got));
        if (part <= 0)
            return part < 0 ? errno : 0;
        *got += part;
    }
    return 0;
}

int disk_write(struct disk *disk, const void *data, int64_t size, int64_t offset)
{
    disk->is_dirty = true;
    for (int64_t done = 0; done < size;) {
        ssize_t part = TEMP_FAILURE_RETRY(pwrite(disk->descriptor, (const char *)data + done,
                                                 (size_t)(size - done), offset + done));
        if (part <= 0)
            return part < 0 ? errno : ENOSPC;
        done += part;
    }
    return 0;
}

static int set_lock(const struct disk *disk, struct range range, short type)
{
    struct flock lock = {.l_type = type,
                         .l_whence = SEEK_SET,
                         .l_start = range.first,
                         .l_len = range.end - range.first};
    return TEMP_FAILURE_RETRY(fcntl(disk->descriptor, F_OFD_SETLK, &lock)) < 0 ? errno : 0;
}

int disk_try_lock(const struct disk *disk, struct range range, bool exclusive, bool *taken)
{
    int number = set_lock(disk, range, exclusive ? F_WRLCK : F_RDLCK);
    *taken = number == 0;
    if (number == EAGAIN || number == EACCES)
        return 0;
    return disk_error(disk, "take the lock that atomic mode needs on", number);
}

int disk_unlock(const struct disk *disk, struct range range)
{
    return disk_error(disk, "unlock", set_lock(disk, range, F_UNLCK));
}
