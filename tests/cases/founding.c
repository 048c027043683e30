/* Three queues wait for each other 12 times, by the calls of OpenCL 1.2 or, with "legacy", by the
 * older ones. Truth: 1 context, 3 queues, 24 commands, 12 cross-queue edges. */
#include "case.h"

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queues[3];
    for (int index = 0; index < 3; index++)
        queues[index] = new_queue(context, 0);
    for (int round = 0; round < 12; round++) {
        cl_command_queue producer = queues[round % 3], waiter = queues[(round + 1 + round / 3 % 2) % 3];
        cl_event marker;
        if (has_mode(argc, argv, "legacy")) {
            CHECK(clEnqueueMarker(producer, &marker));
            CHECK(clFlush(producer));
            CHECK(clEnqueueWaitForEvents(waiter, 1, &marker));
        } else {
            CHECK(clEnqueueMarkerWithWaitList(producer, 0, NULL, &marker));
            CHECK(clFlush(producer));
            CHECK(clEnqueueBarrierWithWaitList(waiter, 1, &marker, NULL));
        }
        RELEASE(marker);
    }
    for (int index = 0; index < 3; index++)
        CHECK(clFinish(queues[index]));
    for (int index = 0; index < 3; index++)
        RELEASE(queues[index]);
    RELEASE(context);
}
