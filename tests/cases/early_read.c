/* A blocking read comes before host work that does not need its result. Advice: wait-later. */
#include "slow.h"

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem state = new_buffer(context);
    cl_uint *result = pinned(context, queue, BYTES), sum = 0;
    double began = now_ms();
    for (int step = 0; step < 40; step++) {
        enqueue_churn(queue, churn, state, 3, NULL, NULL);
        CHECK(clEnqueueReadBuffer(queue, state, !mended, 0, BYTES, result, 0, NULL, NULL));
        if (mended)
            CHECK(clFlush(queue));
        host_work(4);
        if (mended)
            CHECK(clFinish(queue));
        sum += result[1];
    }
    print_loop(now_ms() - began);
    printf("sum %u\n", sum);
}
