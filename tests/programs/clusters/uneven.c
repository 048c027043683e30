/* An MPI program whose ranks meet after each of 20 steps. Rank 2 launches four kernels in a step,
 * and the others one. Open MPI's names are declared here, so that only its library is needed. */
#include "case.h"

extern struct communicator ompi_mpi_comm_world;
int MPI_Init(int *, char ***);
int MPI_Comm_rank(struct communicator *, int *);
int MPI_Barrier(struct communicator *);
int MPI_Finalize(void);

int main(int argc, char **argv)
{
    int rank;
    CHECK(MPI_Init(&argc, &argv));
    CHECK(MPI_Comm_rank(&ompi_mpi_comm_world, &rank));
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_kernel kernel = build_add_one(context);
    for (int step = 0; step < 20; step++) {
        CHECK(MPI_Barrier(&ompi_mpi_comm_world));
        enqueue_fill(queue, buffer, step, NULL, NULL);
        for (int launch = 0; launch < (rank == 2 ? 4 : 1); launch++)
            enqueue_kernel(queue, kernel, buffer, NULL, NULL);
        read_first(queue, buffer, NULL);
    }
    RELEASE(kernel);
    RELEASE(buffer);
    RELEASE(queue);
    RELEASE(context);
    return MPI_Finalize();
}
