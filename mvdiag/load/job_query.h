/* A query over all of a job's logs, as if they were one database with a `rank` in each table. */
#ifndef MVDIAG_LOAD_JOB_QUERY_H
#define MVDIAG_LOAD_JOB_QUERY_H

#include <sqlite3.h>

#include "mvdiag/model/job.h"

/*
 * Gives NULL and a statement that can only read, or else a sentence saying what is wrong. Files
 * whose rows had to be left out are added to the job's problems.
 */
const char *job_query_prepare(struct job *job, const char *query, sqlite3_stmt **statement);

/* What SQLite says of the statement's last step. */
const char *job_query_failure(sqlite3_stmt *statement);
void job_query_close(sqlite3_stmt *statement);

#endif
