#include "mvdiag/watch/word_set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "mvdiag/support/memory.h"

static int compare_words(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool word_set_has(const struct word_set *set, const char *word)
{
    return tfind(word, &set->tree, compare_words) != NULL;
}

bool word_set_add(struct word_set *set, const char *word)
{
    if (word_set_has(set, word))
        return false;
    const char **place = tsearch(word, &set->tree, compare_words);
    if (!place)
        out_of_memory();
    *place = strdup(word);
    if (!*place)
        out_of_memory();
    return true;
}

void word_set_clear(struct word_set *set)
{
    tdestroy(set->tree, free);
    set->tree = NULL;
}
