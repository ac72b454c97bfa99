/* Finding jobs, and their files, in folders. */
#ifndef MVDIAG_LOAD_FOLDER_H
#define MVDIAG_LOAD_FOLDER_H

#include "mvdiag/model/job.h"

struct history_file {
    int64_t rank, part;
};

/* The numbers in the names of a job's files. */
struct listing {
    rank_list ranks, nodes; /* tidy */
    VECTOR(struct history_file) history;
};

/* A draft is a log that its recorder had not yet renamed. */
enum file_kind { FILE_FOREIGN, FILE_RANK, FILE_HISTORY, FILE_NODE, FILE_DRAFT };

/* Going by the name alone. */
enum file_kind folder_kind_of(const char *name);

struct job_folder {
    const char *path;
    int64_t started_at; /* in nanoseconds since 1970 */
};
typedef VECTOR(struct job_folder) job_folder_list;

/* These give NULL, or a sentence saying why they failed. */

/* Adds the names of all that is in it. */
const char *folder_names(const char *folder, text_list *names);
/* The jobs in a folder, the oldest first; or the folder itself, if it is a job's. */
const char *folder_list_jobs(const char *folder, job_folder_list *jobs);
const char *folder_list(const char *folder, struct listing *listing);
/* Sets the job's `folder` and `jobs_in_folder`, given a job's folder or a folder of jobs. */
const char *folder_find_job(const char *folder, struct job *job);

#endif
