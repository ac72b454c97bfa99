/* Programs that the watcher starts: the user's hook, and scancel. None holds the watch up. */
#ifndef MVDIAG_WATCH_HELPER_H
#define MVDIAG_WATCH_HELPER_H

#include <stdbool.h>

/*
 * Starts it with that file as its input, or with none for -1. Its output goes to standard error.
 * `name` is a literal for messages. False, having said why, if it could not be started.
 */
bool helper_start(const char *name, const char *const *arguments, int input);

/* Tells of those that have failed, and kills those that have run too long. */
void helpers_tend(void);
/* The same, until none is left. */
void helpers_finish(void);

#endif
