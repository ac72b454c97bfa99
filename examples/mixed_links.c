/*
 * A correct program for hosts whose ports, or settings, differ. Every pair of ranks exchanges
 * messages of 1 byte to 256 KiB, across every MTU and threshold, and checks them.
 *
 *   MV2_TRACE=1 mpiexec -hostfile hosts -n 64 ./mixed_links
 *   mvdiag analyze
 *   mvdiag links
 */
#include <mpi.h>
#include <stdio.h>

enum { LARGEST = 256 * 1024, GROWTH = 4 };

static unsigned char outgoing[LARGEST], incoming[LARGEST];

static unsigned char byte_of(int sender, int length, int index)
{
    return (unsigned char)(sender + length + index % 251);
}

/* Returns how many bytes came wrong. */
static int exchange(int rank, int to, int from, int length)
{
    for (int index = 0; index < length; index++)
        outgoing[index] = byte_of(rank, length, index);
    MPI_Sendrecv(outgoing, length, MPI_BYTE, to, 0, incoming, length, MPI_BYTE, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int wrong = 0;
    for (int index = 0; index < length; index++)
        wrong += incoming[index] != byte_of(from, length, index);
    return wrong;
}

int main(int argc, char **argv)
{
    int rank, size;
    long wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    for (int step = 1; step < size; step++)
        for (int length = 1; length <= LARGEST; length *= GROWTH)
            wrong += exchange(rank, (rank + step) % size, (rank + size - step) % size, length);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks exchanged messages, with %ld wrong bytes\n", size, wrong);

    MPI_Finalize();
    return wrong != 0;
}
