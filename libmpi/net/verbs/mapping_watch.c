/*
 * A userfaultfd, for its events alone: munmap, mmap over, mremap, brk and madvise each hold their
 * caller until a thread of ours has read of them. Mappings are registered in write-protect mode and
 * never protected, so no access ever faults to us.
 *
 * Only private anonymous memory is watched. Any other can lose its pages with no event here, as
 * when another process truncates the file.
 *
 * The reader must never unmap or wait for anybody, so it allocates nothing and takes no lock.
 */
#include "libmpi/net/verbs/mapping_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracing/trace.h"

/* The kernel's values, which the headers of older systems lack. */
enum { USER_MODE_ONLY = 1, FEATURE_EXACT_ADDRESS = 1 << 11 };

enum { RING_SIZE = 1024 };

static struct {
    int events, stop;
    pthread_t reader;
    /* The reader writes these. It is reading from before it lets a caller go until it has noted. */
    atomic_bool is_reading;
    _Atomic uint64_t noted;
    struct span ring[RING_SIZE];
    atomic_bool overflowed; /* the collector clears it */
    _Atomic uint64_t collected;
} watch = {.events = -1, .stop = -1};

static void note(const struct uffd_msg *message)
{
    struct span span = {message->arg.remove.start, message->arg.remove.end};
    if (message->event == UFFD_EVENT_REMAP)
        span = (struct span){message->arg.remap.from,
                             message->arg.remap.from + message->arg.remap.len};
    if (watch.noted - watch.collected == RING_SIZE) {
        watch.overflowed = true;
        return;
    }
    watch.ring[watch.noted % RING_SIZE] = span;
    watch.noted++;
}

static void *read_events(void *unused)
{
    struct pollfd files[] = {{watch.events, POLLIN, 0}, {watch.stop, POLLIN, 0}};
    while (poll(files, ARRAY_LENGTH(files), -1) < 0 ||
           (files[0].revents == POLLIN && !files[1].revents)) {
        struct uffd_msg message;
        watch.is_reading = true;
        if (read(watch.events, &message, sizeof message) == sizeof message)
            note(&message);
        watch.is_reading = false;
    }
    /* Here, since a thread that ends discards its stack, which may be watched. */
    if (files[1].revents == POLLIN)
        close(watch.events);
    return unused;
}

/* A child's copy would keep the watch alive, with no reader, after the parent has stopped it. */
static void close_files(void)
{
    if (watch.events >= 0)
        close(watch.events);
    if (watch.stop >= 0)
        close(watch.stop);
    watch.events = watch.stop = -1;
}

static int start_reader(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&watch.reader, NULL, read_events, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_setname_np(watch.reader, LIBRARY_THREAD_PREFIX "mappings");
    return error;
}

static bool open_files(void)
{
    /* The last feature marks a kernel that counts changes under way, and does not just flag one. */
    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMAP |
                                         UFFD_FEATURE_EVENT_REMOVE | FEATURE_EXACT_ADDRESS};
    watch.events = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | USER_MODE_ONLY);
    if (watch.events < 0 || ioctl(watch.events, UFFDIO_API, &api) < 0)
        return false;
    watch.stop = eventfd(0, EFD_CLOEXEC);
    return watch.stop >= 0;
}

int mapping_watch_start(void)
{
    int error = open_files() ? pthread_atfork(NULL, NULL, close_files) : errno;
    if (!error)
        error = start_reader();
    if (error)
        close_files();
    return error;
}

void mapping_watch_stop(void)
{
    if (eventfd_write(watch.stop, 1) < 0)
        return;
    pthread_join(watch.reader, NULL);
    watch.events = -1;
    close_files();
}

/* Takes a line of /proc/self/maps: "START-END PERMISSIONS OFFSET DEVICE INODE NAME". */
static bool parse_mapping(char *line, struct span *mapping)
{
    mapping->start = strtoul(line, &line, 16);
    mapping->end = strtoul(line + 1, &line, 16);
    static const char private_anonymous[] = "p 00000000 00:00 0 ";
    return strncmp(line + strlen(" rwx"), private_anonymous, strlen(private_anonymous)) == 0;
}

/* Widens the span to the mappings that it touches, if they are all private and anonymous. */
static bool widen(struct span *span)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL;
    size_t room = 0;
    uintptr_t covered = span->start;
    while (covered < span->end && getline(&line, &room, maps) > 0) {
        struct span mapping;
        bool is_suitable = parse_mapping(line, &mapping);
        if (mapping.end <= covered)
            continue;
        if (mapping.start > covered || !is_suitable)
            break;
        if (mapping.start < span->start)
            span->start = mapping.start;
        covered = mapping.end;
    }
    free(line);
    fclose(maps);
    if (covered < span->end)
        return false;
    span->end = covered;
    return true;
}

/* Watching part of a mapping would split it, after which the application's mremap of it fails. */
bool mapping_watch_add(struct span span)
{
    if (!widen(&span))
        return false;
    struct uffdio_register request = {.range = {span.start, span.end - span.start},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    return ioctl(watch.events, UFFDIO_REGISTER, &request) == 0;
}

void mapping_watch_collect(void (*changed)(struct span span))
{
    while (watch.is_reading)
        sched_yield();
    if (watch.overflowed && atomic_exchange(&watch.overflowed, false))
        changed((struct span){0, UINTPTR_MAX});
    for (; watch.collected != watch.noted; watch.collected++)
        changed(watch.ring[watch.collected % RING_SIZE]);
}

/*
 * The event comes after the unmapping, so another thread can map the addresses anew and send from
 * them before the reader has run. Nothing in user space shows that; but from before such a change
 * until its event is read, the kernel answers any request with EAGAIN. This one does nothing, as
 * no page of the board is protected.
 */
bool mapping_watch_is_settled(void)
{
    struct uffdio_writeprotect request = {.range = {(uintptr_t)board, (uint64_t)getpagesize()}};
    return ioctl(watch.events, UFFDIO_WRITEPROTECT, &request) == 0 || errno == ENOENT;
}
