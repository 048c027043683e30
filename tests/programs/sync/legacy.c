/* Three queues wait for each other 12 times with the calls of OpenCL 1.1. */
#include "case.h"

int main(void)
{
    cl_context context = new_context();
    cl_command_queue queues[] = {new_queue(context, 0), new_queue(context, 0), new_queue(context, 0)};
    for (int round = 0; round < 12; round++) {
        cl_command_queue producer = queues[round % 3], waiter = queues[(round + 1) % 3];
        cl_event marker;
        CHECK(clEnqueueMarker(producer, &marker));
        CHECK(clFlush(producer));
        CHECK(clEnqueueWaitForEvents(waiter, 1, &marker)); /* the wait */
        RELEASE(marker);
    }
    CHECK(clEnqueueBarrier(queues[0]));
    cl_event none = NULL;
    printf("no place for the event: %d\n", clEnqueueMarker(queues[0], NULL));
    printf("empty list: %d\n", clEnqueueWaitForEvents(queues[0], 0, NULL));
    printf("null entry: %d\n", clEnqueueWaitForEvents(queues[0], 1, &none));
    for (int at = 0; at < 3; at++) {
        CHECK(clFinish(queues[at]));
        RELEASE(queues[at]);
    }
    RELEASE(context);
    return 0;
}
