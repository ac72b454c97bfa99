/* The tables `site` and `frame`: a board's addresses, as places in the application's code. */
#ifndef RECORDER_CODE_ROWS_H
#define RECORDER_CODE_ROWS_H

#include "tracing/recorder/database.h"
#include "tracing/recorder/rank.h"

void code_rows_add(struct database *database, struct rank *rank, const struct view *view);

#endif
