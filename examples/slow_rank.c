/*
 * A correct program that looks hung: the last rank takes SECONDS (default 30) to do its share,
 * while the others wait for it in a reduction.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./slow_rank [SECONDS] &
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char *end = "";
    long seconds = argc > 1 ? strtol(argv[1], &end, 10) : 30;
    if (*end || seconds < 0) {
        fprintf(stderr, "slow_rank: '%s' is not a number of seconds\n", argv[1]);
        return 2;
    }

    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        sleep((unsigned)seconds);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the ranks add up to %d\n", sum);

    MPI_Finalize();
    return 0;
}
