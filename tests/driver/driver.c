/* A scriptable OpenCL driver for tests; README.md says how to build and steer it.
 * The parts are included, not linked, so that any compiler builds it from this one name. */
#include "driver.h"

#include "script.c"
#include "clock.c"
#include "object.c"
#include "schedule.c"
#include "personality.c"
#include "platform.c"
#include "queue.c"
#include "event.c"
#include "memory.c"
#include "kernel.c"
#include "svm.c"
#include "extension.c"

#define SINCE_1_0(X)                                                                             \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                \
    X(clCreateContext) X(clCreateContextFromType) X(clRetainContext) X(clReleaseContext)         \
    X(clGetContextInfo) X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) \
    X(clGetCommandQueueInfo) X(clSetCommandQueueProperty) X(clFlush) X(clFinish)                 \
    X(clCreateBuffer) X(clRetainMemObject) X(clReleaseMemObject) X(clGetMemObjectInfo)           \
    X(clCreateProgramWithSource) X(clBuildProgram) X(clGetProgramInfo) X(clRetainProgram)        \
    X(clReleaseProgram) X(clCreateKernel) X(clRetainKernel) X(clReleaseKernel) X(clSetKernelArg) \
    X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clWaitForEvents) X(clGetEventInfo) X(clRetainEvent) X(clReleaseEvent)   \
    X(clGetProgramBuildInfo)                                                                     \
    X(clGetEventProfilingInfo) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer)                    \
    X(clEnqueueCopyBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)                      \
    X(clEnqueueNDRangeKernel) X(clEnqueueTask) X(clEnqueueMarker) X(clEnqueueWaitForEvents)      \
    X(clEnqueueBarrier) X(clGetExtensionFunctionAddress) X(clCreateFromGLBuffer)                 \
    X(clEnqueueAcquireGLObjects) X(clEnqueueReleaseGLObjects)
#define SINCE_1_1(X)                                                                             \
    X(clSetEventCallback) X(clCreateSubBuffer) X(clSetMemObjectDestructorCallback)               \
    X(clCreateUserEvent) X(clSetUserEventStatus)
#define SINCE_1_2(X)                                                                             \
    X(clRetainDevice) X(clReleaseDevice) X(clGetKernelArgInfo) X(clEnqueueFillBuffer)            \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                               \
    X(clGetExtensionFunctionAddressForPlatform)
#define SINCE_2_0(X)                                                                             \
    X(clCreateCommandQueueWithProperties) X(clSVMAlloc) X(clSVMFree) X(clEnqueueSVMMap)          \
    X(clEnqueueSVMUnmap) X(clSetKernelArgSVMPointer)
#define SINCE_2_1(X) X(clGetDeviceAndHostTimer) X(clGetHostTimer)

static void fill_table(cl_icd_dispatch *table, int version)
{
#define FILL(name) table->name = drv_##name;
    SINCE_1_0(FILL)
    FILL(clEnqueueAcquireEGLObjectsKHR) FILL(clEnqueueReleaseEGLObjectsKHR)
    FILL(clCreateEventFromGLsyncKHR)
    table->clCreateFromD3D11BufferKHR = (void *)drv_clCreateFromD3D11BufferKHR;
    if (version >= 110) { SINCE_1_1(FILL) }
    if (version >= 120) { SINCE_1_2(FILL) }
    if (version >= 200) { SINCE_2_0(FILL) }
    if (version >= 210) { SINCE_2_1(FILL) }
}

static void *core_function(cl_platform_id platform, const char *name)
{
#define FIND(function) NEED(strcmp(name, #function), (void *)platform->functions.function);
    SINCE_1_0(FIND) SINCE_1_1(FIND) SINCE_1_2(FIND) SINCE_2_0(FIND) SINCE_2_1(FIND)
    return NULL;
}

/* Aliases, so that the driver's own use of a function is never interposed. */
#define EXPORT(name) __typeof__(name) name __attribute__((alias("drv_" #name)));
#ifndef STAND_IN
EXPORT(clGetExtensionFunctionAddress) EXPORT(clIcdGetPlatformIDsKHR)
#else
SINCE_1_0(EXPORT) SINCE_1_1(EXPORT)
#if STAND_IN >= 120
SINCE_1_2(EXPORT)
#endif
#if STAND_IN >= 210
SINCE_2_0(EXPORT) SINCE_2_1(EXPORT)
#endif
#endif
