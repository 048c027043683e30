/* A loader with no layers, like the CUDA toolkit's, of the calls that work.c and a tracer need.
 * It opens the driver of $OCL_ICD_VENDORS/only.icd, and prints its NAME when it passes on a read.
 * With ICD_2 it keeps a table of its own for the driver's first platform, by cl_khr_icd 2.0. */
#include "case.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>

#ifdef ICD_2
#define TABLE(object) (((cl_icd_dispatch **)(object))[1])

static void fill_table(void *(*look_up)(const char *), cl_platform_id platform)
{
    static cl_icd_dispatch table;
    void *(*find)(cl_platform_id, const char *) = look_up("clIcdGetFunctionAddressForPlatformKHR");
    cl_int (*set)(cl_platform_id, void *) = look_up("clIcdSetPlatformDispatchDataKHR");
#define FILL(name) table.name = find(platform, #name);
    FILL(clGetDeviceIDs) FILL(clCreateContext) FILL(clCreateCommandQueue) FILL(clCreateBuffer)
    FILL(clEnqueueWriteBuffer) FILL(clFlush) FILL(clEnqueueReadBuffer) FILL(clReleaseEvent)
    FILL(clReleaseMemObject) FILL(clReleaseCommandQueue) FILL(clReleaseContext)
    CHECK(set(platform, &table));
}
#else
#define TABLE(object) (*(cl_icd_dispatch **)(object))
#define fill_table(look_up, platform)
#endif

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/only.icd", getenv("OCL_ICD_VENDORS"));
    FILE *icd = fopen(path, "r");
    CHECK(!icd || fscanf(icd, "%4095[^\n]", path) != 1);
    fclose(icd);
    void *(*look_up)(const char *) = dlsym(dlopen(path, RTLD_NOW), "clGetExtensionFunctionAddress");
    CHECK(((clIcdGetPlatformIDsKHR_fn)look_up("clIcdGetPlatformIDsKHR"))(room, platforms, count));
    fill_table(look_up, *platforms);
    return CL_SUCCESS;
}

#define FORWARD(result, name, object, parameters, ...)                                           \
    result name parameters { return TABLE(object)->name(__VA_ARGS__); }
#define PLAIN(name, type) FORWARD(cl_int, name, a, (type a), a)
#define QUERY(name, type)                                                                        \
    FORWARD(cl_int, name, a, (type a, cl_uint b, size_t c, void *d, size_t *e), a, b, c, d, e)

PLAIN(clFlush, cl_command_queue)
PLAIN(clRetainEvent, cl_event)
PLAIN(clReleaseEvent, cl_event)
PLAIN(clReleaseMemObject, cl_mem)
PLAIN(clReleaseCommandQueue, cl_command_queue)
PLAIN(clReleaseContext, cl_context)
QUERY(clGetPlatformInfo, cl_platform_id)
QUERY(clGetDeviceInfo, cl_device_id)
QUERY(clGetContextInfo, cl_context)
QUERY(clGetCommandQueueInfo, cl_command_queue)
QUERY(clGetMemObjectInfo, cl_mem)
QUERY(clGetEventInfo, cl_event)
QUERY(clGetEventProfilingInfo, cl_event)
FORWARD(cl_int, clGetDeviceIDs, a,
        (cl_platform_id a, cl_device_type b, cl_uint c, cl_device_id *d, cl_uint *e), a, b, c, d, e)
FORWARD(cl_context, clCreateContext, *c,
        (const cl_context_properties *a, cl_uint b, const cl_device_id *c,
         void (*d)(const char *, const void *, size_t, void *), void *e, cl_int *f),
        a, b, c, d, e, f)
FORWARD(cl_command_queue, clCreateCommandQueue, a,
        (cl_context a, cl_device_id b, cl_command_queue_properties c, cl_int *d), a, b, c, d)
FORWARD(cl_mem, clCreateBuffer, a, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *e),
        a, b, c, d, e)
FORWARD(cl_int, clEnqueueWriteBuffer, a,
        (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, const void *f, cl_uint g,
         const cl_event *h, cl_event *i),
        a, b, c, d, e, f, g, h, i)

cl_int clEnqueueReadBuffer(cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void *f,
                           cl_uint g, const cl_event *h, cl_event *i)
{
    puts("through " NAME);
    return TABLE(a)->clEnqueueReadBuffer(a, b, c, d, e, f, g, h, i);
}
