/* A job in other tools' formats, on standard output. Scripts rely on them: only add to them. */
#ifndef MVDIAG_VIEW_EXPORT_EXPORT_H
#define MVDIAG_VIEW_EXPORT_EXPORT_H

#include "mvdiag/model/job.h"

/* Each adds to the job's problems the files that it had to pass over. */
void export_perfetto(struct job *job);
void export_dot(struct job *job);
void export_csv(struct job *job);

#endif
