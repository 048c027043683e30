/* Each step makes and releases a large scratch buffer; in mode `queue`, a queue instead.
 * Advice: reuse-objects. */
#include "slow.h"

enum { SIZE = 40 << 20 };

int main(int argc, char **argv)
{
    int queues = has_mode(argc, argv, "queue"), buffers = argc == 1;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem scratch = sized_buffer(context, 0, SIZE, NULL);
    cl_int zero = 0;
    double began = 0;
    for (int step = 0; step <= 40; step++) {
        if (step == 1)
            began = now_ms();
        if (buffers) {
            RELEASE(scratch);
            scratch = sized_buffer(context, 0, SIZE, NULL);
        } else if (queues) {
            RELEASE(queue);
            queue = new_queue(context, 0);
        }
        CHECK(clEnqueueFillBuffer(queue, scratch, &zero, sizeof zero, 0, SIZE, 0, NULL, NULL));
        enqueue_churn(queue, churn, scratch, 0.2, NULL, NULL);
        read_first(queue, scratch, NULL);
    }
    print_loop(now_ms() - began);
}
