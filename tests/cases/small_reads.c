/* After each step, 64 probes are read back one by one. Advice: batch-transfers. */
#include "slow.h"

int main(int argc, char **argv)
{
    int probes = has_mode(argc, argv, "mended") ? 1 : 64, size = BYTES / probes;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem state = new_buffer(context);
    char values[BYTES];
    double began = now_ms();
    for (int step = 0; step < 100; step++) {
        enqueue_churn(queue, churn, state, 0.5, NULL, NULL);
        for (int at = 0; at < BYTES; at += size)
            CHECK(clEnqueueReadBuffer(queue, state, CL_TRUE, at, size, values + at, 0, NULL, NULL));
    }
    print_loop(now_ms() - began);
}
