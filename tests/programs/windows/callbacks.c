/* A fill's completion callback enqueues a fill on another queue. Truth: 1 context, 2 queues,
 * 2 commands, the first before the second by way of the callback. */
#include "case.h"
#include <stdatomic.h>

static cl_command_queue second;
static cl_mem buffer;
static atomic_int called;

static void CL_CALLBACK follow_up(cl_event event, cl_int status, void *word)
{
    (void)event;
    printf("%s with status %d\n", (const char *)word, status);
    enqueue_fill(second, buffer, 2, NULL, NULL);
    called = 1;
}

int main(void)
{
    cl_context context = new_context();
    cl_command_queue first = new_queue(context, 0);
    second = new_queue(context, 0);
    buffer = new_buffer(context);
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(first, buffer, 1, gate, &filled);
    CHECK(clSetEventCallback(filled, CL_COMPLETE, follow_up, "called back"));
    CHECK(clFlush(first));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (!called)
        usleep(1000);
    CHECK(clFinish(first));
    CHECK(clFinish(second));

    RELEASE(gate);
    RELEASE(filled);
    RELEASE(buffer);
    RELEASE(first);
    RELEASE(second);
    RELEASE(context);
}
