/* A report on a job, as it is being written: lines wrapped to one width. */
#ifndef MVDIAG_VIEW_SHEET_H
#define MVDIAG_VIEW_SHEET_H

#include "mvdiag/model/job.h"
#include "mvdiag/support/text.h"

struct sheet {
    const struct job *job;
    text_list lines;
    int width;
};

static inline void sheet_add(struct sheet *sheet, const char *lead, const char *words)
{
    text_wrap(&sheet->lines, lead, words, sheet->width);
}

#endif
