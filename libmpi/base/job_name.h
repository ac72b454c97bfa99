/*
 * A job's name, which also names its folder of logs. It is made of letters, digits, '.', '_' and
 * '-', and begins with the batch scheduler's job id if there is one.
 */
#ifndef BASE_JOB_NAME_H
#define BASE_JOB_NAME_H

#include <stddef.h>

/* For whoever starts a job: "20250131-235959-4711", the local time and this process's id. */
void job_name_new(char *name, size_t size);

/* From the name that a launcher gave the job. Leaves a result of job_name_new as it is. */
void job_name_from(const char *launchers_name, char *name, size_t size);

#endif
