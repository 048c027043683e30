/* ticks ROUNDS PAUSE_MS [HOLD_MS]: each round is a kernel and a marker on one queue, a barrier
 * that waits for the marker and a blocking read on another, and a pause. With HOLD_MS, a user
 * event holds each kernel for that long. */
#include "case.h"

int main(int argc, char **argv)
{
    int rounds = atoi(argv[1]), pause = atoi(argv[2]), hold = argc > 3 ? atoi(argv[3]) : 0;
    cl_context context = new_context();
    cl_command_queue first = new_queue(context, 0), second = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_kernel kernel = build_add_one(context);
    for (int round = 0; round < rounds; round++) {
        cl_event marked, gate = hold ? new_user_event(context) : NULL;
        usleep(round ? pause * 1000 : 0);
        enqueue_kernel(first, kernel, buffer, gate, NULL);
        CHECK(clEnqueueMarkerWithWaitList(first, 0, NULL, &marked));
        CHECK(clFlush(first));
        CHECK(clEnqueueBarrierWithWaitList(second, 1, &marked, NULL));
        if (gate) {
            usleep(hold * 1000);
            CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
            RELEASE(gate);
        }
        read_first(second, buffer, NULL);
        CHECK(clFinish(first));
        RELEASE(marked);
    }
    RELEASE(kernel);
    RELEASE(buffer);
    RELEASE(first);
    RELEASE(second);
    RELEASE(context);
    return 0;
}
