/*
 * A correct program whose memory grows: rank 0 broadcasts small readings faster than the last rank
 * deals with them. That rank also looks for other messages now and then, and each look moves the
 * readings that have come into its queue. With --send they go by MPI_Send, to that rank alone.
 *
 *   MV2_TRACE=1 mpiexec -n 2 ./flood [--send] &
 *   mvdiag analyze
 *
 * It ends after a minute, or once there is a file named "release".
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { READING_SIZE = 32, BURST = 50, SECONDS = 60 };

static int rank, last, by_send;

static void pass_on(double *reading)
{
    if (!by_send)
        MPI_Bcast(reading, READING_SIZE, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    else if (rank == 0)
        MPI_Send(reading, READING_SIZE, MPI_DOUBLE, last, 0, MPI_COMM_WORLD);
    else if (rank == last)
        MPI_Recv(reading, READING_SIZE, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void deal_with_reading(void)
{
    usleep(5000);
    int found;
    for (int look = 0; look < BURST; look++)
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    by_send = argc == 2 && strcmp(argv[1], "--send") == 0;
    if (argc > 1 && !by_send) {
        fputs("usage: flood [--send]\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    if (--last == 0) {
        fputs("flood: it takes at least 2 ranks\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    double reading[READING_SIZE] = {0}, end = MPI_Wtime() + SECONDS;
    for (long count = 1; reading[0] == 0 && (!by_send || rank == 0 || rank == last); count++) {
        int is_late = MPI_Wtime() > end || access("release", F_OK) == 0;
        reading[0] = is_late;
        pass_on(reading);
        if (rank == 0 && count % BURST == 0)
            usleep(10000);
        if (rank == last && !is_late)
            deal_with_reading();
    }
    MPI_Finalize();
    return 0;
}
