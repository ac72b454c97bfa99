/* Error handlers: the predefined ones, the application's, and running either. */
#include "libmpi/api/errhandler.h"

#include <stdio.h>
#include <stdlib.h>

#include "libmpi/api/error_codes.h"
#include "libmpi/api/handle.h"
#include "libmpi/base/say.h"
#include "libmpi/runtime/runtime.h"

struct errhandler {
    struct object object;
    bool fatal;
    MPI_Comm_errhandler_function *function;
};

/* A job cannot lose only some of its ranks, so MPI_ERRORS_ABORT ends all of it too. */
static struct errhandler errors_are_fatal = {.object.references = 1, .fatal = true};
static struct errhandler errors_abort = {.object.references = 1, .fatal = true};
static struct errhandler errors_return = {.object.references = 1};

void api_bind_errhandlers(void)
{
    handle_bind(MPI_ERRORS_ARE_FATAL, &errors_are_fatal.object);
    handle_bind(MPI_ERRORS_ABORT, &errors_abort.object);
    handle_bind(MPI_ERRORS_RETURN, &errors_return.object);
}

static struct errhandler *handler_of(const struct comm *comm)
{
    return comm && comm->errhandler ? (struct errhandler *)comm->errhandler : &errors_are_fatal;
}

/* As in MPICH, the exit status is the error's class. */
static _Noreturn void die(const char *call, int error)
{
    char text[MPI_MAX_ERROR_STRING], reason[2 * MPI_MAX_ERROR_STRING];
    error_code_describe(error, text);
    say("[%s] %s", call, text);
    snprintf(reason, sizeof reason, "%s: %s", call, text);
    int class = error_code_class(error);
    runtime_abort(class > MPI_SUCCESS && class <= ERROR_CLASS_MASK ? class : MPI_ERR_OTHER, reason);
}

struct handling errhandler_decide(const struct comm *comm, const char *call, int error)
{
    if (!comm || handler_of(comm)->fatal)
        die(call, error);
    /* A communicator that lives on only in a request has no handle. */
    int handle = comm->channel.object.handle;
    return (struct handling){handler_of(comm)->function, handle ? handle : MPI_COMM_NULL};
}

void errhandler_run(struct handling handling, int error)
{
    if (handling.function)
        handling.function(&handling.comm, &error);
}

static void destroy(struct object *object)
{
    free(object);
}

int api_comm_create_errhandler(MPI_Comm_errhandler_function *function, struct errhandler **created)
{
    struct errhandler *handler = malloc(sizeof *handler);
    if (!handler)
        return error_no_memory("an error handler");
    *handler = (struct errhandler){.function = function};
    object_init(&handler->object, destroy);
    *created = handler;
    return 0;
}

void api_comm_set_errhandler(struct comm *comm, struct errhandler *handler)
{
    object_hold(&handler->object);
    if (comm->errhandler)
        object_release(comm->errhandler);
    comm->errhandler = &handler->object;
}

void api_comm_get_errhandler(struct comm *comm, struct errhandler **handler)
{
    *handler = handler_of(comm);
    object_hold(&(*handler)->object);
}

void api_comm_call_errhandler(struct comm *comm, int error, const char *call)
{
    errhandler_run(errhandler_decide(comm, call, error), error);
}
