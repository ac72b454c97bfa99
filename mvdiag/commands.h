/* The commands. Each gives the program's exit status. */
#ifndef MVDIAG_COMMANDS_H
#define MVDIAG_COMMANDS_H

#include <stdbool.h>

struct invocation {
    const char *folder;
    bool json;
};

int command_analyze(const struct invocation *invocation);
int command_links(const struct invocation *invocation);
int command_top(const struct invocation *invocation);

/* Prints one line on standard error, and gives the status for a command that could not work. */
int give_up(const char *why);

#endif
