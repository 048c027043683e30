/* A loader of the test's own, since Wine's has no layers: it puts the DLL that its argument names
 * over OpenCL.dll's functions, and calls through the table that it gets back.
 * Truth: 1 context, 2 queues, 2 commands, 1 cross-queue edge. */
#include "case.h"
#include <CL/cl_icd.h>
#include <windows.h>

#define USED(X)                                                                                  \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                \
    X(clCreateContext) X(clGetContextInfo) X(clCreateCommandQueue) X(clGetCommandQueueInfo)      \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList) X(clFlush) X(clFinish)        \
    X(clGetEventInfo) X(clGetEventProfilingInfo) X(clRetainEvent) X(clReleaseEvent)

int main(int argc, char **argv)
{
    static cl_icd_dispatch below;
#define FILL(name) below.name = name;
    USED(FILL)
    cl_int (*init)(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **) =
        (void *)GetProcAddress(LoadLibraryA(argv[argc - 1]), "clInitLayer");
    cl_uint entries;
    const cl_icd_dispatch *cl;
    CHECK(init(sizeof below / sizeof(void *), &below, &entries, &cl));

    cl_platform_id platform;
    cl_device_id device;
    cl_event marker;
    CHECK(cl->clGetPlatformIDs(1, &platform, NULL));
    CHECK(cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue producer = cl->clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue waiter = cl->clCreateCommandQueue(context, device, 0, NULL);
    CHECK(cl->clEnqueueMarkerWithWaitList(producer, 0, NULL, &marker));
    CHECK(cl->clFlush(producer));
    CHECK(cl->clEnqueueBarrierWithWaitList(waiter, 1, &marker, NULL));
    CHECK(cl->clFinish(waiter));
}
