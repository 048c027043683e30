/* Two threads, each with its own queue and buffer, share one kernel; barriers force set A, set B, launch A, launch B, so it
 * prints 0 2, not 1 1. In mode `late` B launches only after A's finish; in mode `mended` each has its own kernel.
 * Truth: thread A launched with an argument that
 * thread B had overwritten; give each thread its own kernel, or lock from clSetKernelArg to the enqueue. */
#include "case.h"
#include <pthread.h>

static cl_kernel kernels[2];
static cl_command_queue queues[2];
static cl_mem buffers[2];
static pthread_barrier_t step;
static int late;

static void *work(void *argument)
{
    long me = (long)argument;
    size_t size = COUNT;
    for (int turn = 0; turn < 5; turn++) {
        if (turn == me)
            CHECK(clSetKernelArg(kernels[me], 0, sizeof(cl_mem), &buffers[me]));
        if (turn == 2 + me)
            CHECK(clEnqueueNDRangeKernel(queues[me], kernels[me], 1, NULL, &size, NULL, 0, NULL, NULL));
        if (turn == (late ? 2 + me : 4))
            CHECK(clFinish(queues[me]));
        pthread_barrier_wait(&step);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    late = has_mode(argc, argv, "late");
    cl_context context = new_context();
    const char *source = "kernel void bump(global int *v) { atomic_inc(v + get_global_id(0)); }";
    kernels[0] = kernels[1] = build_kernel(context, source, "bump", NULL);
    if (has_mode(argc, argv, "mended"))
        kernels[1] = build_kernel(context, source, "bump", NULL);
    else
        CHECK(clRetainKernel(kernels[1]));
    pthread_t threads[2];
    pthread_barrier_init(&step, NULL, 2);
    for (int i = 0; i < 2; i++)
        queues[i] = new_queue(context, 0), buffers[i] = new_buffer(context);
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%d %d\n", read_first(queues[0], buffers[0], NULL), read_first(queues[1], buffers[1], NULL));
    for (int i = 0; i < 2; i++)
        RELEASE(buffers[i]), RELEASE(queues[i]), RELEASE(kernels[i]);
    RELEASE(context);
}
