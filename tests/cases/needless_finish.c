/* Host work and a kernel take turns, because of a clFinish that protects nothing.
 * Advice: remove-wait. */
#include "slow.h"

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem state = new_buffer(context);
    double began = now_ms();
    for (int step = 0; step < 40; step++) {
        host_work(4);
        enqueue_churn(queue, churn, state, 3, NULL, NULL);
        CHECK(mended ? clFlush(queue) : clFinish(queue));
    }
    read_first(queue, state, NULL);
    print_loop(now_ms() - began);
}
