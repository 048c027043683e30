/* A clFinish orders two queues, and holds the host back while it does. Advice: use-events. */
#include "slow.h"

enum { FRAMES = 40 };

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_context context = new_context();
    cl_command_queue first = new_queue(context, 0), second = new_queue(context, 0);
    Churn produce = build_churn(context, first), consume = build_churn(context, second);
    cl_mem frames[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++)
        frames[frame] = new_buffer(context);
    double began = now_ms();
    for (int frame = 0; frame < FRAMES; frame++) {
        cl_event made = NULL;
        host_work(5);
        enqueue_churn(first, produce, frames[frame], 3, NULL, mended ? &made : NULL);
        CHECK(mended ? clFlush(first) : clFinish(first));
        enqueue_churn(second, consume, frames[frame], 0.5, made, NULL);
        CHECK(clFlush(second));
        if (made)
            RELEASE(made);
    }
    read_first(second, frames[FRAMES - 1], NULL);
    print_loop(now_ms() - began);
}
