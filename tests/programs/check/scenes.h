/* Runs the function that the first argument names, with a context and two in-order queues.
 * A comment such as @first marks a line that a test expects in a finding. */
#ifndef SCENES_H
#define SCENES_H

#include "case.h"

static cl_context context;
static cl_command_queue q0, q1;
static cl_mem buffer;
cl_int err, host[COUNT], other_host[COUNT];

struct scene {
    const char *name;
    void (*run)(void);
};
#define SCENE(name) {#name, name}

static _Atomic int errors_heard;

static void CL_CALLBACK hear_error(const char *text, const void *data, size_t size, void *user)
{
    (void)text, (void)data, (void)size, (void)user;
    errors_heard++;
}

static inline int play(int argc, char **argv, const struct scene *scenes)
{
    while (scenes->name && !has_mode(argc, argv, scenes->name))
        scenes++;
    CHECK(!scenes->name);
    cl_device_id device = first_device();
    context = clCreateContext(NULL, 1, &device, hear_error, NULL, &err);
    CHECK(err);
    q0 = new_queue(context, 0);
    q1 = new_queue(context, 0);
    buffer = new_buffer(context);
    scenes->run();
    RELEASE(buffer);
    RELEASE(q0);
    RELEASE(q1);
    RELEASE(context);
    return 0;
}

static inline void finish(void)
{
    CHECK(clFlush(q1));
    CHECK(clFinish(q0));
    CHECK(clFinish(q1));
}

/* A kernel that does nothing, so that a test can name it to the test driver. */
static inline cl_kernel named_kernel(const char *name, const char *parameters)
{
    char source[200];
    snprintf(source, sizeof source, "kernel void %s(%s) {}", name, parameters);
    return build_kernel(context, source, name, "-cl-kernel-arg-info");
}

static inline void *extension(const char *name)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    return clGetExtensionFunctionAddressForPlatform(platform, name);
}

static inline cl_mem part_of(cl_mem whole, size_t offset, size_t size)
{
    cl_buffer_region region = {offset, size};
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &err);
    CHECK(err);
    return part;
}

#define WRITE(queue, to, offset, size) \
    CHECK(clEnqueueWriteBuffer(queue, to, CL_FALSE, offset, size, host, 0, NULL, NULL))
#define READ(queue, from, offset, size) \
    CHECK(clEnqueueReadBuffer(queue, from, CL_FALSE, offset, size, other_host, 0, NULL, NULL))
#define XYZ(x, y, z) ((size_t[]){x, y, z})

#endif
