/* Asks for a kernel's times before it is complete and ignores the error, so it prints a length of 0. Mode `mended` waits first.
 * Truth: clGetEventProfilingInfo failed with CL_PROFILING_INFO_NOT_AVAILABLE because nothing had waited for the event. */
#include "case.h"

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = build_add_one(context);
    cl_mem buffer = new_buffer(context);
    cl_event gate = new_user_event(context), done;
    cl_ulong start = 0, end = 0;
    enqueue_kernel(queue, kernel, buffer, has_mode(argc, argv, "mended") ? NULL : gate, &done);
    if (has_mode(argc, argv, "mended"))
        CHECK(clWaitForEvents(1, &done));
    clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    printf("the kernel took %lu ns\n", (unsigned long)(end - start));
    RELEASE(done), RELEASE(gate), RELEASE(buffer), RELEASE(kernel), RELEASE(queue), RELEASE(context);
}
