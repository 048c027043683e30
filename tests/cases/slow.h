/* Helpers for the slow programs of benches/advice. Each takes the mode `mended`, and prints how
 * long its loop took. */
#ifndef SLOW_H
#define SLOW_H

#include "case.h"
#include <time.h>

static inline double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static inline void print_loop(double milliseconds)
{
    printf("loop %.3f ms\n", milliseconds);
}

/* Host work that takes no core from a CPU device. */
static inline void host_work(int milliseconds)
{
    usleep(milliseconds * 1000);
}

static inline cl_mem sized_buffer(cl_context context, cl_mem_flags flags, size_t size, void *from)
{
    cl_int err;
    cl_mem buffer = clCreateBuffer(context, flags, size, from, &err);
    CHECK(err);
    return buffer;
}

/* Host memory that a device with memory of its own can copy at full speed. It is never freed. */
static inline void *pinned(cl_context context, cl_command_queue queue, size_t size)
{
    cl_int err;
    cl_mem buffer = sized_buffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL);
    void *memory = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size,
                                      0, NULL, NULL, &err);
    CHECK(err);
    return memset(memory, 1, size);
}

/* A kernel that takes about as long as it is told to. It fills a GPU, or one core of a CPU. */
typedef struct {
    cl_kernel kernel;
    size_t items, group;
    cl_uint turns_a_ms;
} Churn;

static inline void enqueue_churn(cl_command_queue queue, Churn churn, cl_mem buffer,
                                 double milliseconds, cl_event after, cl_event *done)
{
    cl_uint turns = milliseconds * churn.turns_a_ms;
    CHECK(clSetKernelArg(churn.kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(churn.kernel, 1, sizeof turns, &turns));
    CHECK(clEnqueueNDRangeKernel(queue, churn.kernel, 1, NULL, &churn.items, &churn.group,
                                 after != NULL, after ? &after : NULL, done));
}

/* It launches the kernel once, since a driver may compile it only then. */
static inline Churn build_churn(cl_context context, cl_command_queue queue)
{
    const char *source = "kernel void churn(global uint *v, uint turns) {"
                         "  uint i = get_global_id(0), x = v[0] + i;"
                         "  for (uint t = 0; t < turns; t++) x = (x ^ x >> 7) * 31 + t;"
                         "  if (i == 0 || x == 1) v[1] = x; }";
    cl_device_type type;
    cl_uint units;
    CHECK(clGetDeviceInfo(first_device(), CL_DEVICE_TYPE, sizeof type, &type, NULL));
    CHECK(clGetDeviceInfo(first_device(), CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    Churn churn = {build_kernel(context, source, "churn", NULL), 1, 1, 400000};
    if (type & CL_DEVICE_TYPE_GPU)
        churn = (Churn){churn.kernel, units * 256, 256, 120000};
    cl_mem scratch = new_buffer(context);
    enqueue_churn(queue, churn, scratch, 1, NULL, NULL);
    read_first(queue, scratch, NULL);
    RELEASE(scratch);
    return churn;
}

#endif
