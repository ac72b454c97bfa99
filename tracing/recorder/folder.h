/* The job's folder. Functions return 0 or an errno value. */
#ifndef RECORDER_FOLDER_H
#define RECORDER_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct folder {
    int descriptor;
    char name[NAME_MAX + 1];
};

/*
 * Makes `parent`, and in it a folder named for the job, with a number added if the name is taken.
 * A job that `spans_hosts` shares one with other recorders, unless it has a log of `rank` already.
 */
int folder_claim(struct folder *folder, const char *parent, const char *job, bool spans_hosts,
                 int rank);

bool folder_has_log_of(const struct folder *folder, int rank);

/* Whoever opens the name, whenever this process dies, gets the old file or the new one, whole. */
int folder_replace(const struct folder *folder, const char *name, const void *bytes, size_t size);

#endif
