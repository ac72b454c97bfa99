/* The job's keys and values. */
#ifndef LAUNCHER_STORE_H
#define LAUNCHER_STORE_H

#include <stdbool.h>

/* Replaces an earlier value. False if memory ran out. */
bool store_put(const char *key, const char *value);

/* NULL if the key was never put. */
const char *store_get(const char *key);

#endif
