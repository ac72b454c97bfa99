/* Reading one rank's log into the model. */
#ifndef MVDIAG_LOAD_RANK_LOG_H
#define MVDIAG_LOAD_RANK_LOG_H

#include "mvdiag/load/database.h"

/* Only the `process` row. Both give NULL when the database has, or turns out to have, a problem. */
struct rank *rank_log_read_process(struct database *database);
/* Everything but the events and the quiet links. */
struct rank *rank_log_read(struct database *database);

/* Opens a file, and says whether it is one of this rank's. Close it afterwards in any case. */
bool rank_log_open(const struct rank *rank, struct database *database, const char *path);

/* All of a rank's links. A large job has millions, so they are read only when asked for. */
link_list rank_log_links(const struct job *job, const struct rank *rank);

/*
 * A rank's events of one kind, oldest first, from its log and its history files. They are read
 * only when asked for, since most diagnoses need none; files that cannot be read add nothing.
 */
event_list rank_log_events(const struct job *job, const struct rank *rank, const char *kind);
/* The same, from its log and its newest history file only. */
event_list rank_log_recent_events(const struct job *job, const struct rank *rank, const char *kind);

/*
 * A rank's latest traffic, oldest first, back to the latest gap in its history: what its log holds,
 * and from its history files up to `wanted` events in all. A peer may be of another job.
 */
passage_list rank_log_passages(const struct job *job, const struct rank *rank, int64_t wanted);

#endif
