/*
 * Broadcasts of 1 KiB doubling to 2 MiB, 30 of each, from a second thread, with the data checked.
 * With --secret the buffer is memory that no other process can read, as a GPU's page-locked memory
 * may be, so large messages must be copied through vbufs.
 *
 *   MV2_TRACE=1 MV2_VBUF_MAX=64 mpiexec -n 4 ./broadcast_ladder [--secret]
 *   mvdiag analyze
 */
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef REPEATS
#define REPEATS 30
#endif

enum { SMALLEST = 1 << 10, LARGEST = 2 << 20 };

struct ladder {
    uint32_t *buffer;
    int rank, broadcasts, wrong;
};

static void *map_buffer(int secret)
{
    if (!secret)
        return mmap(NULL, LARGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int descriptor = (int)syscall(SYS_memfd_secret, 0);
    if (descriptor < 0 || ftruncate(descriptor, LARGEST) != 0)
        return MAP_FAILED;
    return mmap(NULL, LARGEST, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
}

/* No two words of the whole run are the same, so stale or misplaced data shows. */
static uint32_t word_at(int broadcast, int index)
{
    return (uint32_t)(broadcast + 1) << 20 | (uint32_t)index;
}

static void *climb(void *argument)
{
    struct ladder *ladder = argument;
    for (int size = SMALLEST; size <= LARGEST; size *= 2) {
        int words = size / (int)sizeof(uint32_t);
        for (int repeat = 0; repeat < REPEATS; repeat++, ladder->broadcasts++) {
            for (int index = 0; ladder->rank == 0 && index < words; index++)
                ladder->buffer[index] = word_at(ladder->broadcasts, index);
            MPI_Bcast(ladder->buffer, words, MPI_UINT32_T, 0, MPI_COMM_WORLD);
            for (int index = 0; index < words; index++)
                ladder->wrong |= ladder->buffer[index] != word_at(ladder->broadcasts, index);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int secret = argc == 2 && strcmp(argv[1], "--secret") == 0;
    if (argc > 1 && !secret) {
        fputs("usage: broadcast_ladder [--secret]\n", stderr);
        return 2;
    }
    struct ladder ladder = {.buffer = map_buffer(secret)};
    if (ladder.buffer == MAP_FAILED) {
        perror(secret ? "broadcast_ladder: no secret memory" : "broadcast_ladder: no memory");
        return 2;
    }

    int provided, wrong;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ladder.rank);
    pthread_t thread;
    if (provided < MPI_THREAD_SERIALIZED || pthread_create(&thread, NULL, climb, &ladder) != 0) {
        fputs("broadcast_ladder: cannot use a second thread\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
        return 2;
    }
    pthread_join(thread, NULL);

    MPI_Allreduce(&ladder.wrong, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (ladder.rank == 0)
        printf("%d broadcasts, wrong data on %d ranks\n", ladder.broadcasts, wrong);
    MPI_Finalize();
    return wrong != 0;
}
