/*
 * A spawned job is run by an mpiexec of its own, which the first one supervises like a rank. It
 * reads the PMI request from its standard input. Over PMI_FD it says whether the job could begin
 * and what made it fail, and passes on requests about names, so that all jobs share them.
 */
#ifndef LAUNCHER_SPAWNED_JOB_H
#define LAUNCHER_SPAWNED_JOB_H

#include "launcher/plan.h"

/* Followed by the universe's size, and by 1 or 0 for whether lines are labelled. */
#define SPAWNED_JOB "--spawned-job"

/* The lines that only such an mpiexec sends. The last two end in free text. */
#define SPAWNED_JOB_BEGUN "cmd=job_begun"
#define SPAWNED_JOB_REFUSED "cmd=job_refused "
#define SPAWNED_JOB_FAILED "cmd=job_failed "

/* Turns a child of the keeper into that mpiexec. Returns only on failure, with errno set. */
void spawned_job_execute(const struct plan *plan, int pmi_socket);

/* Reads the plan, or tells the first mpiexec why there is none and exits. */
void spawned_job_plan(struct plan *plan, char **words);

void spawned_job_tell_failure(int status, const char *failure);

/* Has the first mpiexec answer a request. False if it has gone. */
bool spawned_job_relay(const char *line, char *reply, size_t size);

#endif
