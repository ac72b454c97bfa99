/* How a recorder conducts itself beside a job, whoever started it: its pace, and its signals. */
#ifndef RECORDER_HABITS_H
#define RECORDER_HABITS_H

#include <signal.h>

#include "libmpi/base/clock.h"

#define SHORTEST_REST (500 * MILLISECOND)

/* The signal mask with which to wait. At other times the signals that end it are held back. */
extern sigset_t habits_waiting_mask;

/* Sets up the process's signals, binding and limits. */
void habits_adopt(void);

/* INT64_MAX until a signal has asked it to end. */
int64_t habits_time_to_end(void);

/* How long to rest after a round of so many ranks, that took so much processor time. */
int64_t habits_rest(int ranks, int64_t work);

#endif
