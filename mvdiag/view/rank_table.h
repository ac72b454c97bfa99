/* The table of `top`, a row for each rank, as lines of text. */
#ifndef MVDIAG_VIEW_RANK_TABLE_H
#define MVDIAG_VIEW_RANK_TABLE_H

#include "mvdiag/model/job.h"

/* The heading, then the rows from `first` on. Text is cut to fit the width; numbers are not. */
text_list rank_table(const struct job *job, int64_t first, int64_t count, int width);

#endif
