/* Each step uploads an array, computes and reads it back, and the next step needs the result. On a
 * device with memory of its own, the advice is pin-memory. */
#include "slow.h"

enum { SIZE = 8 << 20 };

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_uint *state = mended ? pinned(context, queue, SIZE) : memset(malloc(SIZE), 1, SIZE);
    cl_mem buffer = sized_buffer(context, 0, SIZE, NULL);
    double began = now_ms();
    for (int step = 0; step < 60; step++) {
        state[0] += state[1];
        CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, SIZE, state, 0, NULL, NULL));
        enqueue_churn(queue, churn, buffer, 1, NULL, NULL);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, state, 0, NULL, NULL));
    }
    print_loop(now_ms() - began);
}
