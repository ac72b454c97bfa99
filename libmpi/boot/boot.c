/* Picks the method that started this process, and passes each call on to it. */
#include "libmpi/boot/boot.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libmpi/base/error.h"
#include "libmpi/boot/method.h"

struct boot boot;

/* In order of preference. The last always applies. */
static const struct boot_method *const methods[] = {&boot_pmi1, &boot_singleton};
static const struct boot_method *method;

int boot_start(void)
{
    size_t index = 0;
    while (index + 1 < ARRAY_LENGTH(methods) && !methods[index]->applies())
        index++;
    method = methods[index];
    boot.application = boot.universe_size = -1;
    return method->start();
}

int boot_put(const char *key, const char *value)
{
    if (strlen(value) >= BOOT_VALUE_SIZE || strpbrk(value, " =;\n"))
        return error_new(ERR_INTERN, "the value of '%s' is not fit for the launcher's store", key);
    return method->put(key, value);
}

int boot_fence(void)
{
    return method->fence();
}

int boot_get(int rank, const char *key, char value[BOOT_VALUE_SIZE])
{
    return method->get(rank, key, value);
}

int boot_finish(void)
{
    return method->finish();
}

void boot_abort(int status)
{
    /* Only the low byte reaches a shell, and a failure must not read as success there. */
    if (status != 0)
        status = status & 0xff ? status & 0xff : 1;
    /* Not exit: the program's exit handlers may call MPI, and would wait for ever. */
    fflush(stdout);
    fflush(stderr);
    if (method)
        method->abort(status);
    _exit(status);
}
