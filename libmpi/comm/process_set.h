/* The sets of processes that have names. */
#ifndef COMM_PROCESS_SET_H
#define COMM_PROCESS_SET_H

#include "libmpi/base/rank_map.h"

enum { PROCESS_SET_COUNT = 2 };

const char *process_set_name(int set);
/* UNDEFINED if there is none of that name, in any case of letters. */
int process_set_named(const char *name);
struct rank_map process_set_members(int set);

#endif
