#include "mvdiag/support/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mvdiag/support/text.h"

static const char *name, *target;
static char *volatile draft; /* NULL unless there is one to rename or remove */

static void remove_draft(void)
{
    if (draft)
        unlink(draft);
}

static void die_tidily(int number)
{
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static void guard_draft(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    atexit(remove_draft);
    for (size_t index = 0; index < LENGTH_OF(endings); index++)
        if (signal(endings[index], die_tidily) == SIG_IGN)
            signal(endings[index], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static const char *failure(void)
{
    const char *why = strerror(errno);
    return text("cannot write '%s': %s", text_made_safe(name), why);
}

static int open_draft(void)
{
    /* A link stays a link. */
    const char *resolved = realpath(name, allocate(PATH_MAX, 1));
    target = resolved ? resolved : name;
    char *pattern = text("%.*s.mvdiag-XXXXXX", (int)(basename(target) - target), target);
    guard_draft();
    int descriptor = mkstemp(pattern);
    if (descriptor >= 0)
        draft = pattern;
    return descriptor;
}

const char *output_begin(const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return NULL;
    name = path;
    struct stat status;
    bool is_special = !*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
    int descriptor = is_special ? open(path, O_WRONLY) : open_draft();
    if (descriptor < 0 || dup2(descriptor, STDOUT_FILENO) < 0)
        return failure();
    if (descriptor != STDOUT_FILENO)
        close(descriptor);
    return NULL;
}

const char *output_finish(void)
{
    if (!name)
        return NULL;
    if (fflush(stdout) != 0 || ferror(stdout) ||
        (draft && (fsync(STDOUT_FILENO) != 0 || rename(draft, target) != 0))) {
        const char *sentence = failure();
        __fpurge(stdout); /* so that it is reported once */
        clearerr(stdout);
        return sentence;
    }
    draft = NULL;
    return NULL;
}
