/*
 * The last rank cannot open its input and exits, while the others wait for it.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./early_exit
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void read_input(const char *name)
{
    FILE *input = fopen(name, "r");
    if (!input) {
        perror(name);
        exit(2);
    }
    fclose(input);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    if (rank == size - 1)
        read_input("no-such-input.dat");
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Finalize();
    return 0;
}
