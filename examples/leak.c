/*
 * A time step that leaks: it duplicates a communicator and never frees it, and starts a send that
 * it never waits for. The datatype is made once and kept, which is harmless.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./leak [STEPS]
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void step(int rank, int size, MPI_Datatype pair)
{
    static double out[2], in[2];
    static MPI_Request request;
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    MPI_Isend(out, 1, pair, (rank + 1) % size, 0, own, &request);
    MPI_Recv(in, 1, pair, (rank + size - 1) % size, 0, own, MPI_STATUS_IGNORE);
    usleep(2000);
}

int main(int argc, char **argv)
{
    char *end = "";
    long steps = argc > 1 ? strtol(argv[1], &end, 10) : 100;
    if (*end || steps < 0) {
        fprintf(stderr, "leak: '%s' is not a number of steps\n", argv[1]);
        return 2;
    }

    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
    MPI_Type_commit(&pair);
    while (steps-- > 0)
        step(rank, size, pair);
    MPI_Finalize();
    return 0;
}
