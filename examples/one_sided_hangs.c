/*
 * Two hangs of a one-sided benchmark, on 4 ranks.
 *
 * With "diverge", the ranks disagree on what follows the window's creation: one goes to a barrier,
 * one waits for that rank's timing, and two go on to split the communicator for the next round.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./one_sided_hangs diverge &
 *
 * With "accumulate" the program is correct: accumulations double in size, between fences. Those
 * above 4 KiB travel as messages of their own, with tag 2, so this loses the first above 16 KiB:
 *
 *   MV2_TRACE=1 MV2_FAULT=drop:from=0,to=1,tag=2,skip=4 mpiexec -n 4 ./one_sided_hangs accumulate &
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 16384, REPEATS = 2 };

static float sums[MOST], terms[MOST];

static void diverge(int rank)
{
    double seconds;
    MPI_Comm half;
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    else if (rank == 1)
        MPI_Recv(&seconds, 1, MPI_DOUBLE, 0, 1000, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
}

static void accumulate(int target, MPI_Win win)
{
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    for (int count = 1; count <= MOST; count *= 2) {
        for (int repeat = 0; repeat < REPEATS; repeat++)
            MPI_Accumulate(terms, count, MPI_FLOAT, target, 0, count, MPI_FLOAT, MPI_SUM, win);
        MPI_Win_fence(0, win);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "diverge") != 0 && strcmp(argv[1], "accumulate") != 0)) {
        fprintf(stderr, "usage: one_sided_hangs diverge|accumulate\n");
        return 2;
    }

    int rank, size;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int index = 0; index < MOST; index++)
        terms[index] = 1;

    MPI_Win_create(sums, sizeof sums, sizeof *sums, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    if (strcmp(argv[1], "diverge") == 0)
        diverge(rank);
    else
        accumulate((rank + 1) % size, win);
    MPI_Win_free(&win);
    if (rank == 0)
        printf("the first sum is %g\n", sums[0]);

    MPI_Finalize();
    return 0;
}
