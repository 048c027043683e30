/* Each launch does next to nothing; the mended form does ten steps in one.
 * Advice: fewer-launches. */
#include "slow.h"

int main(int argc, char **argv)
{
    int steps = has_mode(argc, argv, "mended") ? 10 : 1;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem state = new_buffer(context);
    double began = now_ms();
    for (int step = 0; step < 10000; step += steps)
        enqueue_churn(queue, churn, state, 0.0001 * steps, NULL, NULL);
    read_first(queue, state, NULL);
    print_loop(now_ms() - began);
}
