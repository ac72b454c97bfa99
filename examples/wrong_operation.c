/*
 * Rank 2 asks for the largest residual while the others add theirs up. The job finishes.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./wrong_operation
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    double residual = 1.0 / (rank + 1), total;
    if (rank == 2)
        MPI_Allreduce(&residual, &total, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    else
        MPI_Allreduce(&residual, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d: %g\n", rank, total);

    MPI_Finalize();
    return 0;
}
