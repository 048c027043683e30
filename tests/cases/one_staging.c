/* A clFinish protects the one array that each round refills. Advice: double-buffer. */
#include "slow.h"

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem state = new_buffer(context);
    char *staging[2] = {pinned(context, queue, BYTES), pinned(context, queue, BYTES)};
    cl_event sent[2] = {0};
    double began = now_ms();
    for (int step = 0; step < 40; step++) {
        int slot = mended ? step % 2 : 0;
        if (sent[slot]) {
            CHECK(clWaitForEvents(1, &sent[slot]));
            RELEASE(sent[slot]);
        }
        host_work(4);
        memset(staging[slot], step, BYTES);
        CHECK(clEnqueueWriteBuffer(queue, state, CL_FALSE, 0, BYTES, staging[slot], 0, NULL,
                                   mended ? &sent[slot] : NULL));
        enqueue_churn(queue, churn, state, 3, NULL, NULL);
        CHECK(mended ? clFlush(queue) : clFinish(queue));
    }
    read_first(queue, state, NULL);
    print_loop(now_ms() - began);
}
