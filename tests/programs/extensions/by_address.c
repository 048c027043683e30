/* Extension functions got by address, one family for each mode. */
#include "case.h"
#include <CL/cl_icd.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue first, second;

static void *look_up(const char *name)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!address)
        fprintf(stderr, "the driver lacks %s\n", name), exit(1);
    return address;
}

#define EXT(name) ((__typeof__(&name))look_up(#name))

/* A queue on each platform, through pointers that are all looked up before any is used. */
static void queues(void)
{
    cl_platform_id platforms[2];
    __typeof__(&clCreateCommandQueueWithPropertiesKHR) create[2];
    CHECK(clGetPlatformIDs(2, platforms, NULL));
    for (int at = 0; at < 2; at++) {
        platform = platforms[at];
        create[at] = EXT(clCreateCommandQueueWithPropertiesKHR);
        CHECK(create[at] != EXT(clCreateCommandQueueWithPropertiesKHR));
    }
    for (int at = 0; at < 2; at++) {
        cl_int error;
        cl_ulong flags;
        CHECK(clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        cl_command_queue queue = create[at](own, device, NULL, &error);
        CHECK(error);
        CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
        printf("flags %d, read %d\n", (int)flags, read_first(queue, new_buffer(own), NULL));
    }
    printf("missing: %p\n", clGetExtensionFunctionAddressForPlatform(platform, "clMemFreeINTEL"));
}

static void sharing(void)
{
    cl_mem shared = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, 1, NULL);
    cl_event released, fence = EXT(clCreateEventFromGLsyncKHR)(context, (cl_GLsync)1, NULL);
    CHECK(clEnqueueAcquireGLObjects(first, 1, &shared, 1, &fence, NULL));
    CHECK(EXT(clEnqueueReleaseGLObjects)(first, 1, &shared, 0, NULL, &released));
    CHECK(clFlush(first));
    CHECK(EXT(clEnqueueAcquireEGLObjectsKHR)(second, 1, &shared, 1, &released, NULL));
    CHECK(EXT(clEnqueueReleaseEGLObjectsKHR)(second, 1, &shared, 0, NULL, NULL));
}

/* Twice, a fill and a read that only a semaphore orders. */
static void semaphores(void)
{
    cl_semaphore_properties_khr binary[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, 0};
    cl_semaphore_khr semaphore = EXT(clCreateSemaphoreWithPropertiesKHR)(context, binary, NULL);
    cl_mem buffer = new_buffer(context);
    for (int round = 1; round <= 2; round++) {
        enqueue_fill(first, buffer, round, NULL, NULL);
        CHECK(EXT(clEnqueueSignalSemaphoresKHR)(first, 1, &semaphore, NULL, 0, NULL, NULL));
        CHECK(clFlush(first));
        CHECK(EXT(clEnqueueWaitSemaphoresKHR)(second, 1, &semaphore, NULL, 0, NULL, NULL));
        printf("read %d\n", read_first(second, buffer, NULL));
    }
    CHECK(EXT(clReleaseSemaphoreKHR)(semaphore));
    RELEASE(buffer);
}

/* Each round waits for the other API and then signals it, by one semaphore. In the properties, the
 * handle comes after a list. */
static void imported_semaphore(void)
{
    cl_semaphore_properties_khr properties[] = {
        CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, 0x2053 /* devices */,
        (uintptr_t)device, 0, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, 0, 0};
    cl_semaphore_khr semaphore = EXT(clCreateSemaphoreWithPropertiesKHR)(context, properties, NULL);
    for (int round = 0; round < 2; round++) {
        CHECK(EXT(clEnqueueWaitSemaphoresKHR)(first, 1, &semaphore, NULL, 0, NULL, NULL));
        CHECK(EXT(clEnqueueSignalSemaphoresKHR)(first, 1, &semaphore, NULL, 0, NULL, NULL));
    }
    CHECK(clFinish(first));
    CHECK(EXT(clReleaseSemaphoreKHR)(semaphore));
}

cl_mem clCreateFromVA_APIMediaSurfaceINTEL(cl_context, cl_mem_flags, unsigned *, cl_uint, cl_int *);
__typeof__(clEnqueueAcquireGLObjects) clEnqueueAcquireVA_APIMediaSurfacesINTEL,
    clEnqueueReleaseVA_APIMediaSurfacesINTEL;
__typeof__(clEnqueueCopyBuffer) clEnqueueCopyBufferP2PAMD;

/* A number passes through three vendors' calls, and from one queue to the other. */
static void vendors(void)
{
    unsigned name = 1;
    static cl_int host[COUNT] = {5};
    cl_mem imported = EXT(clImportMemoryARM)(context, CL_MEM_READ_WRITE, NULL, host, BYTES, NULL);
    cl_mem surface = EXT(clCreateFromVA_APIMediaSurfaceINTEL)(context, 0, &name, 0, NULL);
    cl_event released;
    CHECK(EXT(clEnqueueAcquireVA_APIMediaSurfacesINTEL)(first, 1, &surface, 0, NULL, NULL));
    CHECK(EXT(clEnqueueCopyBufferP2PAMD)(first, imported, surface, 0, 0, 64, 0, NULL, NULL));
    CHECK(EXT(clEnqueueReleaseVA_APIMediaSurfacesINTEL)(first, 1, &surface, 0, NULL, &released));
    CHECK(clFlush(first));
    printf("read %d\n", read_first(second, surface, released));
    RELEASE(released);
    RELEASE(surface);
    RELEASE(imported);
}

cl_command_queue clCreateQueueTEST(cl_context, cl_device_id, cl_int *);
cl_int clEnqueueWorkTEST(cl_command_queue, cl_uint, const cl_event *, cl_event *);

/* The unknown event and queue take the addresses of known ones that were just released. */
static void unknown(void)
{
    cl_mem buffer = new_buffer(context);
    cl_command_queue known = new_queue(context, CL_QUEUE_PROFILING_ENABLE);
    cl_event gate = new_user_event(context), event;
    RELEASE(known);
    RELEASE(gate);
    cl_command_queue queue = EXT(clCreateQueueTEST)(context, device, NULL);
    CHECK(EXT(clEnqueueWorkTEST)(queue, 0, NULL, &event));
    CHECK(queue != known || event != gate);
    /* A retain does not bring the old event back. */
    CHECK(clRetainEvent(event));
    enqueue_fill(queue, buffer, 7, event, NULL);
    CHECK(clFinish(queue));
    printf("read %d\n", read_first(first, buffer, event));
    RELEASE(event);
    RELEASE(event);
    RELEASE(queue);
    RELEASE(buffer);
}

/* Only the vendor's command, which waits for the fill, orders the read. */
static void unknown_orders(void)
{
    cl_mem buffer = new_buffer(context);
    cl_event filled;
    enqueue_fill(first, buffer, 7, NULL, &filled);
    CHECK(clFlush(first));
    CHECK(EXT(clEnqueueWorkTEST)(second, 1, &filled, NULL));
    printf("read %d\n", read_first(second, buffer, NULL));
    RELEASE(filled);
    RELEASE(buffer);
}

/* Only the free orders the two copies. */
static void blocking_free(void)
{
    cl_int *from = EXT(clSharedMemAllocINTEL)(context, device, NULL, BYTES, 0, NULL);
    cl_int *to = EXT(clSharedMemAllocINTEL)(context, device, NULL, BYTES, 0, NULL), copy[COUNT];
    from[0] = 7;
    CHECK(EXT(clEnqueueMemcpyINTEL)(first, CL_FALSE, to, from, BYTES, 0, NULL, NULL));
    CHECK(EXT(clMemBlockingFreeINTEL)(context, from));
    CHECK(EXT(clEnqueueMemcpyINTEL)(second, CL_TRUE, copy, to, BYTES, 0, NULL, NULL));
    printf("read %d\n", copy[0]);
    CHECK(EXT(clMemBlockingFreeINTEL)(context, to));
}

static void usm(void)
{
    cl_int *shared = EXT(clSharedMemAllocINTEL)(context, device, NULL, BYTES, 0, NULL);
    cl_int seven = 7, copy[COUNT];
    cl_event added;
    size_t size = COUNT;
    cl_kernel kernel = build_add_one(context);
    CHECK(EXT(clEnqueueMemFillINTEL)(first, shared, &seven, sizeof seven, BYTES, 0, NULL, NULL));
    CHECK(EXT(clSetKernelArgMemPointerINTEL)(kernel, 0, shared));
    CHECK(clEnqueueNDRangeKernel(first, kernel, 1, NULL, &size, NULL, 0, NULL, &added));
    CHECK(clFlush(first));
    CHECK(EXT(clEnqueueMemcpyINTEL)(second, CL_TRUE, copy, shared, BYTES, 1, &added, NULL));
    printf("read %d\n", copy[0]);
    CHECK(EXT(clMemBlockingFreeINTEL)(context, shared));
    RELEASE(added);
    RELEASE(kernel);
}

/* A buffer of two kernels, run three times: on its own queue, on it by name, and with no event. */
static void command_buffers(void)
{
    cl_mem buffer = new_buffer(context);
    cl_kernel kernel = build_add_one(context);
    size_t size = COUNT;
    cl_sync_point_khr point;
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    cl_command_buffer_khr commands = EXT(clCreateCommandBufferKHR)(1, &first, NULL, NULL);
    for (cl_uint at = 0; at < 2; at++)
        CHECK(EXT(clCommandNDRangeKernelKHR)(commands, NULL, NULL, kernel, 1, NULL, &size, NULL, at,
                                             at ? &point : NULL, at ? NULL : &point, NULL));
    CHECK(EXT(clFinalizeCommandBufferKHR)(commands));
    for (cl_uint run = 0; run < 3; run++) {
        cl_event ran = NULL;
        CHECK(EXT(clEnqueueCommandBufferKHR)(run == 1, run == 1 ? &first : NULL, commands, 0, NULL,
                                             run < 2 ? &ran : NULL));
        CHECK(clFinish(first)); /* command buffer */
        printf("read %d\n", read_first(second, buffer, ran));
        if (ran)
            RELEASE(ran);
    }
    CHECK(EXT(clReleaseCommandBufferKHR)(commands));
    RELEASE(kernel);
    RELEASE(buffer);
}

int main(int argc, char **argv)
{
    if (has_mode(argc, argv, "queues"))
        return queues(), 0;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    device = first_device();
    context = new_context();
    first = new_queue(context, 0), second = new_queue(context, 0);
    if (has_mode(argc, argv, "sharing"))
        sharing();
    if (has_mode(argc, argv, "semaphores"))
        semaphores();
    if (has_mode(argc, argv, "unknown"))
        unknown();
    if (has_mode(argc, argv, "unknown-orders"))
        unknown_orders();
    if (has_mode(argc, argv, "imported-semaphore"))
        imported_semaphore();
    if (has_mode(argc, argv, "vendors"))
        vendors();
    if (has_mode(argc, argv, "blocking-free"))
        blocking_free();
    if (has_mode(argc, argv, "usm"))
        usm();
    if (has_mode(argc, argv, "command-buffers"))
        command_buffers();
    CHECK(clFinish(second));
    RELEASE(second);
    RELEASE(first);
    RELEASE(context);
    return 0;
}
