/* A set of strings that outlasts memory_release_all. */
#ifndef MVDIAG_WATCH_WORD_SET_H
#define MVDIAG_WATCH_WORD_SET_H

#include <stdbool.h>

/* Starts zeroed. */
struct word_set {
    void *tree;
};

bool word_set_has(const struct word_set *set, const char *word);
/* True if it was not there. */
bool word_set_add(struct word_set *set, const char *word);
void word_set_clear(struct word_set *set);

#endif
