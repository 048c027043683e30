/* The program that the manual's examples record: an upload, and then a kernel beside three more.
 * A user event holds them all, so that on the test driver they overlap however slow the host is. */
#include "../cases/case.h"

int main(void)
{
    static cl_int data[COUNT];
    cl_context context = new_context();
    cl_command_queue upload = new_queue(context, 0), compute = new_queue(context, 0);
    cl_mem now = new_buffer(context), next = new_buffer(context);
    cl_kernel kernel = build_add_one(context);
    cl_event written, gate = new_user_event(context);

    CHECK(clEnqueueWriteBuffer(upload, now, CL_FALSE, 0, BYTES, data, 1, &gate, &written));
    for (int i = 0; i < 3; i++)
        CHECK(clEnqueueWriteBuffer(upload, next, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
    CHECK(clFlush(upload));
    enqueue_kernel(compute, kernel, now, written, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(compute));
    CHECK(clFinish(upload));

    RELEASE(written);
    RELEASE(gate);
    RELEASE(kernel);
    RELEASE(now);
    RELEASE(next);
    RELEASE(upload);
    RELEASE(compute);
    RELEASE(context);
    return 0;
}
