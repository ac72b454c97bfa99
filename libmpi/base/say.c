#include "libmpi/base/say.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static char rank_prefix[128];

void say_as_rank(int rank)
{
    struct utsname host;
    uname(&host);
    snprintf(rank_prefix, sizeof rank_prefix, "[%s:mpi_rank_%d]", host.nodename, rank);
}

void say(const char *format, ...)
{
    char line[PIPE_BUF];
    if (rank_prefix[0])
        snprintf(line, sizeof line, "%s%s", rank_prefix, format[0] == '[' ? "" : " ");
    else
        snprintf(line, sizeof line, "%.200s: ", program_invocation_short_name);

    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);

    for (length = 0; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';
    (void)!write(STDERR_FILENO, line, length);
}
