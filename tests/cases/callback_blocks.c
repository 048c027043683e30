/* A kernel's completion callback makes a blocking read on the same queue; mode `mended` reads without blocking, and flushes.
 * Truth, hang or not: a blocking call inside a callback is undefined; name the call and the callback's registration.
 * The mended form has no finding. */
#include "case.h"

static cl_command_queue queue;
static cl_mem buffer;
static cl_event gate, delivered;
static cl_int values[COUNT];

static void CL_CALLBACK fetch(cl_event event, cl_int status, void *mended)
{
    (void)event, (void)status;
    /* Intel's CPU runtime does hang. */
    alarm(mended ? 0 : 3);
    CHECK(clEnqueueReadBuffer(queue, buffer, !mended, 0, BYTES, values, 0, NULL, NULL));
    CHECK(clFlush(queue));
    CHECK(clSetUserEventStatus(delivered, CL_COMPLETE));
}

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_kernel kernel = build_add_one(context);
    cl_event ran;
    queue = new_queue(context, 0), buffer = new_buffer(context);
    gate = new_user_event(context), delivered = new_user_event(context);
    enqueue_kernel(queue, kernel, buffer, gate, &ran);
    CHECK(clSetEventCallback(ran, CL_COMPLETE, fetch, has_mode(argc, argv, "mended") ? argv : NULL));
    CHECK(clFlush(queue));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &delivered));
    CHECK(clFinish(queue));
    printf("result %d\n", values[0]);
    RELEASE(ran), RELEASE(gate), RELEASE(delivered), RELEASE(buffer), RELEASE(kernel), RELEASE(queue), RELEASE(context);
}
