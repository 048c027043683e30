/* Nothing flushes a kernel before the host work that it should overlap. On a driver that holds
 * commands until then, the advice is flush. */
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
        enqueue_churn(queue, churn, state, 3, NULL, NULL);
        if (mended)
            CHECK(clFlush(queue));
        host_work(4);
        read_first(queue, state, NULL);
    }
    print_loop(now_ms() - began);
}
