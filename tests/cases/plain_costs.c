/* A loop with nothing wrong but its amount of work. The mode says which part is large: `kernel`,
 * `host` or `read`; in the mended form none is. Advice: speed-up-kernel, speed-up-host or
 * move-less. */
#include "slow.h"

enum { SIZE = 128 << 20 };

int main(int argc, char **argv)
{
    double kernel_ms = has_mode(argc, argv, "kernel") ? 8 : 0.3;
    int host_ms = has_mode(argc, argv, "host") ? 8 : 0;
    size_t size = has_mode(argc, argv, "read") ? SIZE : BYTES;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    void *result = pinned(context, queue, SIZE);
    cl_mem state = sized_buffer(context, CL_MEM_COPY_HOST_PTR, SIZE, result);
    read_first(queue, state, NULL);
    double began = now_ms();
    for (int step = 0; step < 30; step++) {
        if (host_ms)
            host_work(host_ms);
        enqueue_churn(queue, churn, state, kernel_ms, NULL, NULL);
        CHECK(clEnqueueReadBuffer(queue, state, CL_TRUE, 0, size, result, 0, NULL, NULL));
    }
    print_loop(now_ms() - began);
}
