/* One process's use of a POSIX file. Errors have MPI's classes, and name the file and the cause. */
#ifndef IO_DISK_H
#define IO_DISK_H

#include "libmpi/base/compiler.h"

/* How a message shows a file's name, leaving room for the cause. */
#define FILE_NAME "'%.200s'"

struct disk {
    int descriptor; /* -1 unless open */
    bool is_dirty;  /* changed by this process since the last sync */
    char *name;
};

/* The bytes of a file from `first` up to `end`. */
struct range {
    int64_t first, end;
};

/* A name without its prefix, if that names a kind of file system, as "ufs:" does. */
const char *disk_path(const char *name);

int disk_open(struct disk *disk, const char *name, int flags, unsigned permissions);
int disk_close(struct disk *disk);
/* Frees it, in any state. */
void disk_discard(struct disk *disk);
int disk_delete(const char *name);

int disk_size(const struct disk *disk, int64_t *size);
int disk_resize(struct disk *disk, int64_t size);
int disk_reserve(struct disk *disk, int64_t size);
int disk_sync(struct disk *disk);

/* These two return an errno value, which can be sent to another rank. A read may end early. */
int disk_read(const struct disk *disk, void *data, int64_t size, int64_t offset, int64_t *got);
int disk_write(struct disk *disk, const void *data, int64_t size, int64_t offset);
/* The error for an errno value, or 0 for 0. */
int disk_error(const struct disk *disk, const char *verb, int number);

/* Never waits. The lock keeps out other processes, and other openings in this one. */
int disk_try_lock(const struct disk *disk, struct range range, bool exclusive, bool *taken);
int disk_unlock(const struct disk *disk, struct range range);

#endif
