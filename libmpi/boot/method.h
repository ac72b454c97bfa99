/* A way to talk to a launcher. The operations mean what their namesakes in boot.h do. */
#ifndef BOOT_METHOD_H
#define BOOT_METHOD_H

#include "libmpi/boot/boot.h"

struct boot_method {
    /* Whether this process was started in this way. Has no effect. */
    bool (*applies)(void);
    /* Fills `boot`, leaving local_rank and local_size to mapping_read. */
    int (*start)(void);
    int (*put)(const char *key, const char *value);
    int (*fence)(void);
    int (*get)(int rank, const char *key, char value[BOOT_VALUE_SIZE]);
    int (*finish)(void);
    /* Only tells the launcher, and returns. */
    void (*abort)(int status);
};

extern INTERNAL const struct boot_method boot_pmi1, boot_pmix, boot_singleton;

#endif
