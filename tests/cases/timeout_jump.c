/* A SIGALRM watchdog jumps out of a stuck clFinish; the program then runs 100 fills from a
 * helper function.
 * Truth: 1 context, 2 queues, 101 commands, 0 cross-queue edges. No hang. */
#include "case.h"
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf jump;

static void on_alarm(int signal)
{
    siglongjmp(jump, signal);
}

static __attribute__((noinline)) void work(cl_command_queue queue, cl_mem buffer)
{
    for (int round = 0; round < 100; round++)
        enqueue_fill(queue, buffer, round, NULL, NULL);
    CHECK(clFinish(queue));
}

int main(void)
{
    static cl_command_queue stuck, queue;
    static cl_mem buffer;
    cl_context context = new_context();
    stuck = new_queue(context, 0);
    queue = new_queue(context, 0);
    buffer = new_buffer(context);
    enqueue_fill(stuck, new_buffer(context), 0, new_user_event(context), NULL);
    signal(SIGALRM, on_alarm);
    if (!sigsetjmp(jump, 1)) {
        ualarm(100000, 0);
        clFinish(stuck);
    }
    work(queue, buffer);
    puts("101 commands");
    return 0;
}
