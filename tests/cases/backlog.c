/* Each frame launches steps for 5 ms of host time, as if a launch ran at once, and then reads one
 * picture. The read is tiny, but blocks behind hundreds of kernels. The mended form bounds the
 * work in flight by waiting for each step, and so does fewer steps. Advice: bound-backlog. */
#include "slow.h"

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended"), steps = 0;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    Churn churn = build_churn(context, queue);
    cl_mem world = new_buffer(context);
    double began = now_ms();
    for (int frame = 0; frame < 5; frame++) {
        for (double until = now_ms() + 5; now_ms() < until; steps++) {
            enqueue_churn(queue, churn, world, 0.1, NULL, NULL);
            if (mended)
                CHECK(clFinish(queue));
        }
        read_first(queue, world, NULL);
    }
    print_loop(now_ms() - began);
    printf("%d steps\n", steps);
}
