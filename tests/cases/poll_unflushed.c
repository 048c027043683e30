/* Polls a marker on a queue that it never flushes. In mode `stuck` an unset user event holds the
 * queue, and in `busy` it flushes and spins through a long kernel. With a second argument it dies
 * by SIGALRM after 50 polls.
 * Right answer: a missing flush at the poll; for `stuck` also a hang rooted in the user event; for
 * `busy` no finding, and a run that the kernel decides. */
#include "case.h"
#include <signal.h>

int main(int argc, char **argv)
{
    int busy = has_mode(argc, argv, "busy");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void churn(global uint *v, int n) { if (get_global_id(0)) return;"
        " uint x = v[0]; for (int i = 0; i < n; i++) x = (x ^ x >> 7) * 31 + i; v[0] = x; }",
        "churn", NULL);
    cl_mem buffer = new_buffer(context);
    cl_event gate = has_mode(argc, argv, "stuck") ? new_user_event(context) : NULL, marker;
    cl_int rounds = busy ? 10000000 : 1000;
    CHECK(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
    enqueue_kernel(queue, kernel, buffer, gate, NULL);
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    if (busy)
        CHECK(clFlush(queue));
    for (long polls = 1; event_status(marker) != CL_COMPLETE; polls++) { /* poll */
        if (argc > 2 && polls == 50)
            raise(SIGALRM);
        usleep(busy ? 0 : 1000);
    }
    RELEASE(marker), RELEASE(buffer), RELEASE(kernel), RELEASE(queue), RELEASE(context);
}
