/* Error handlers. */
#ifndef API_ERRHANDLER_H
#define API_ERRHANDLER_H

#include "libmpi/api/mpi.h"
#include "libmpi/comm/comm.h"

struct errhandler;

/* What remains to be done about an error. It refers to no object, and so needs no lock. */
struct handling {
    MPI_Comm_errhandler_function *function; /* NULL if the error is only to be returned */
    MPI_Comm comm;
};

/* Ends the job if the communicator's handler is a fatal one, or if `comm` is NULL. */
struct handling errhandler_decide(const struct comm *comm, const char *call, int error);
void errhandler_run(struct handling handling, int error);

void api_bind_errhandlers(void);
int api_comm_create_errhandler(MPI_Comm_errhandler_function *function, struct errhandler **created);
void api_comm_set_errhandler(struct comm *comm, struct errhandler *handler);
void api_comm_get_errhandler(struct comm *comm, struct errhandler **handler);
void api_comm_call_errhandler(struct comm *comm, int error, const char *call);

#endif
