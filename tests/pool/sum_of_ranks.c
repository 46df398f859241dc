// Each rank prints where it is, and the sum of all ranks.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
    int rank = 0;
    int size = 0;
    int sum = 0;
    int length = 0;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &length);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d of %d on %s: %d\n", rank, size, host, sum);
    if (argc == 1) return MPI_Finalize();
    // Over TCP, MPICH 4.0 can hang there: one rank waits in UCX for others that have left it.
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    sleep(1);
    _exit(0);
}
