/* Calls clSVMFree with no wait after an unmap; in mode `kernel` a user event still holds a kernel that reads the memory.
 * Mode `mended` waits first.
 * Truth: an error at the clSVMFree, naming the command that nothing had waited for. */
#include "case.h"

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void take(global int *v, global const int *w) { v[get_global_id(0)] = w[get_global_id(0)]; }", "take", NULL);
    cl_mem out = new_buffer(context);
    cl_event gate = new_user_event(context);
    cl_int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, 0, NULL, NULL));
    memset(shared, 1, BYTES);
    CHECK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
    if (has_mode(argc, argv, "kernel")) {
        CHECK(clSetKernelArgSVMPointer(kernel, 1, shared));
        enqueue_kernel(queue, kernel, out, gate, NULL);
    }
    if (has_mode(argc, argv, "mended"))
        CHECK(clFinish(queue));
    clSVMFree(context, shared);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    puts("done");
    RELEASE(gate), RELEASE(out), RELEASE(kernel), RELEASE(queue), RELEASE(context);
}
