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

/* Both give NULL, or a sentence saying why they failed. */

const char *folder_list(const char *folder, struct listing *listing);
/* Sets the job's `folder` and `jobs_in_folder`, given a job's folder or a folder of jobs. */
const char *folder_find_job(const char *folder, struct job *job);

#endif
