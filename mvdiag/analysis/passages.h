/* Each rank's latest traffic, read once and only when an analysis asks for it. */
#ifndef MVDIAG_ANALYSIS_PASSAGES_H
#define MVDIAG_ANALYSIS_PASSAGES_H

#include "mvdiag/model/job.h"

/* About how many events of a whole job are worth the time that it takes to read them. */
enum { PASSAGE_BUDGET = 1 << 16 };

struct passages;

struct passages *passages_new(const struct job *job);
/* Oldest first, without a gap. Empty if the rank has no log. */
passage_list passages_of(struct passages *passages, int64_t rank);

/*
 * Whether a message was sent without its sender's having heard, through any chain of messages, that
 * a receive of `rank` was complete. False if the histories are too short or too long to tell.
 */
bool passages_are_concurrent(struct passages *passages, int64_t rank, const struct passage *receive,
                             const struct operation *message);

/* Whether its call is this one, or its large-count form. */
bool site_calls(const struct site *site, const char *call);
/* Whether one of these words, up to a NULL, is part of its call's name. */
bool site_call_has(const struct site *site, const char *const *words);

#endif
