/* Telling each of a job's findings once. */
#ifndef MVDIAG_WATCH_NEWS_H
#define MVDIAG_WATCH_NEWS_H

#include "mvdiag/analysis/diagnosis.h"
#include "mvdiag/watch/word_set.h"

/*
 * The diagnosis with only the findings that are at least so severe and not yet `told`; they are
 * from now on. One is new again if it grows more severe, or blames another rank or place.
 */
struct diagnosis news_take(struct word_set *told, const struct diagnosis *diagnosis,
                           enum severity least);

/* Gives the report to a shell command, on its standard input. */
void news_notify(const char *command, const struct job *job, const struct diagnosis *news);

#endif
