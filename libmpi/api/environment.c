/* Starting and ending, and what a process can ask about its surroundings. */
#include "libmpi/api/environment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "config.h"
#include "libmpi/api/call.h"
#include "libmpi/base/say.h"

int api_init(int required, int *provided, const char *call, void *return_address)
{
    if (runtime.state == RUNTIME_RUNNING)
        return error_new(ERR_OTHER, "MPI is already initialised, which can be done only once");
    if (runtime.state == RUNTIME_FINALIZED)
        return call_not_running();
    call_prepare();
    TRY(runtime_start(required, call, return_address));
    if (provided)
        *provided = runtime.thread_level;
    return 0;
}

int api_finalize(void)
{
    if (call_depth > 1)
        return error_new(ERR_OTHER, "called from a callback of another MPI call");
    return runtime_finish();
}

void api_abort(int code)
{
    char reason[64];
    snprintf(reason, sizeof reason, "the application called MPI_Abort with code %d", code);
    say("[MPI_Abort] %s", reason);
    runtime_abort(code, reason);
}

void api_initialized(bool *flag)
{
    *flag = runtime.state != RUNTIME_UNSTARTED;
}

void api_finalized(bool *flag)
{
    *flag = runtime.state == RUNTIME_FINALIZED;
}

int api_query_thread(int *provided)
{
    if (runtime.state != RUNTIME_RUNNING)
        return call_not_running();
    *provided = runtime.thread_level;
    return 0;
}

int api_is_thread_main(bool *flag)
{
    if (runtime.state != RUNTIME_RUNNING)
        return call_not_running();
    *flag = pthread_equal(pthread_self(), runtime.main_thread);
    return 0;
}

void api_get_version(int *version, int *subversion)
{
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
}

void api_get_library_version(char *version, int *length)
{
    *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s (MPICH ABI)", PACKAGE_STRING);
}

void api_get_processor_name(char *name, int *length)
{
    struct utsname host;
    uname(&host);
    *length = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", host.nodename);
}

double api_wtime(void)
{
    return (double)clock_now() / SECOND;
}

double api_wtick(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec / SECOND;
}

int api_alloc_mem(int64_t size, void **base)
{
    if (posix_memalign(base, CACHE_LINE, (size_t)size) != 0)
        return error_new(ERR_NO_MEM, "out of memory for %" PRId64 " bytes", size);
    return 0;
}
