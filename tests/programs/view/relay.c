/* relay N [markers]: N commands go round three queues, each waiting for the one before.
 * They are a write, a kernel and a read in turn, or else all markers. The host waits after every
 * 999th and the last. Truth: 3 queues, N commands, N - 1 cross-queue edges. No finding. */
#include "case.h"

int main(int argc, char **argv)
{
    static cl_int values[COUNT];
    long count = argc > 1 ? atol(argv[1]) : 0;
    cl_context context = new_context();
    cl_command_queue queues[3];
    for (int index = 0; index < 3; index++)
        queues[index] = new_queue(context, 0);
    cl_kernel kernel = build_add_one(context);
    cl_mem buffer = new_buffer(context);

    cl_event last = NULL, done;
    for (long index = 0; index < count; index++, last = done) {
        cl_command_queue queue = queues[index % 3];
        cl_uint waits = last != NULL;
        const cl_event *list = last ? &last : NULL;
        if (argc > 2)
            CHECK(clEnqueueMarkerWithWaitList(queue, waits, list, &done));
        else if (index % 3 == 0)
            CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, values, waits, list, &done));
        else if (index % 3 == 1)
            enqueue_kernel(queue, kernel, buffer, last, &done);
        else
            CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, values, waits, list, &done));
        CHECK(clFlush(queue));
        if (last)
            RELEASE(last);
        if (index % 999 == 998 || index == count - 1)
            CHECK(clWaitForEvents(1, &done));
    }

    if (last)
        RELEASE(last);
    RELEASE(buffer);
    RELEASE(kernel);
    for (int index = 0; index < 3; index++)
        RELEASE(queues[index]);
    RELEASE(context);
    return 0;
}
