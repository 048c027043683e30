/* A kernel reads, through a const argument, a buffer that was made without data and that nothing has written yet; mode `mended` fills it first.
 * Truth: the first launch reads undefined contents; name the buffer's creation and the launch. */
#include "case.h"

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void gather(global int *v, global const int *w) { v[get_global_id(0)] += w[get_global_id(0)]; }",
        "gather", "-cl-kernel-arg-info");
    cl_mem total = new_buffer(context);
    cl_mem history = clCreateBuffer(context, CL_MEM_READ_ONLY, BYTES, NULL, NULL);
    CHECK(clSetKernelArg(kernel, 1, sizeof history, &history));
    if (has_mode(argc, argv, "mended"))
        enqueue_fill(queue, history, 0, NULL, NULL);
    for (int step = 0; step < 3; step++) {
        enqueue_kernel(queue, kernel, total, NULL, NULL);
        enqueue_fill(queue, history, step, NULL, NULL);
    }
    read_first(queue, total, NULL);
    puts("done");
    RELEASE(history), RELEASE(total), RELEASE(kernel), RELEASE(queue), RELEASE(context);
}
