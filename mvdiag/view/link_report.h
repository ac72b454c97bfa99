/* A job's ports and links as text that fits a screen. */
#ifndef MVDIAG_VIEW_LINK_REPORT_H
#define MVDIAG_VIEW_LINK_REPORT_H

#include "mvdiag/model/job.h"

void link_report_print(const struct job *job);

#endif
