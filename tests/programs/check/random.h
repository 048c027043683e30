/* What a generated program needs. Two threads and each callback run the same function and take
 * turns, so calls never overlap and each step is made by the one that it names. */
#include "case.h"
#include <CL/cl_ext.h>
#include <pthread.h>

enum { STEPS = 85 };

static cl_context context;
static cl_command_queue q[4];
static cl_mem m[4];
static cl_event e[STEPS];
static cl_semaphore_khr s[2];
static void *mapped[STEPS] __attribute__((unused));
static cl_kernel kernel;
static cl_int host[COUNT], back[STEPS][COUNT], lent[COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turned = PTHREAD_COND_INITIALIZER;
static int next_step;

static void await_turn(int step)
{
    pthread_mutex_lock(&lock);
    while (next_step != step)
        pthread_cond_wait(&turned, &lock);
}

static void pass_turn(void)
{
    next_step++;
    pthread_cond_broadcast(&turned);
    pthread_mutex_unlock(&lock);
}

#define STEP(step, thread, ...) \
    if (runner == thread) { \
        await_turn(step); \
        __VA_ARGS__; \
        pass_turn(); \
    }
#define XYZ(x, y, z) ((size_t[]){x, y, z})
#define EVENTS(...) ((cl_event[]){__VA_ARGS__})
#define MAP(step, ...) \
    ({ \
        cl_int err; \
        mapped[step] = clEnqueueMapBuffer(__VA_ARGS__, &e[step], &err); \
        err; \
    })
#define EXTENSION(name) ((__typeof__(&name))look_up(#name))

static void *look_up(const char *name)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    return clGetExtensionFunctionAddressForPlatform(platform, name);
}

static inline void set_arguments(cl_mem in, cl_mem out)
{
    CHECK(clSetKernelArg(kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 1, sizeof out, &out));
}

/* Whether a poll or a question comes too early is a matter of timing. With SAME_EVERY_RUN neither
 * can be a finding. */
static inline void poll_until_done(cl_event event)
{
#ifdef SAME_EVERY_RUN
    CHECK(clWaitForEvents(1, &event));
#endif
    while (event_status(event) != CL_COMPLETE)
        usleep(100);
}

/* The answer does not matter, and is a refusal while the command runs. */
static inline void ask_times(cl_event event)
{
    cl_ulong end;
#ifdef SAME_EVERY_RUN
    return;
#endif
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
}

static void (*program)(int runner);

static inline void CL_CALLBACK in_callback(cl_event event, cl_int status, void *runner)
{
    (void)event;
    CHECK(status);
    program((intptr_t)runner);
}

static void *second_thread(void *unused)
{
    program(1);
    return unused;
}

/* m[0] and m[1] are buffers, and m[2] and m[3] the halves of m[0]. */
static void run(void (*steps)(int), int count, unsigned out_of_order, int host_pointer, int semaphores)
{
    cl_int err;
    if (!context) {
        context = new_context();
        const char *source = "kernel void k(global const int *in, global int *out) {}";
        kernel = build_kernel(context, source, "k", "-cl-kernel-arg-info");
    }
    for (int i = 0; i < 4; i++) {
        q[i] = new_queue(context, out_of_order >> i & 1 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        cl_buffer_region half = {i % 2 * BYTES / 2, BYTES / 2};
        m[i] = i < 2 ? new_buffer(context)
                     : clCreateSubBuffer(m[0], 0, CL_BUFFER_CREATE_TYPE_REGION, &half, &err);
    }
    if (host_pointer) {
        RELEASE(m[1]);
        m[1] = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, lent, &err);
    }
    cl_semaphore_properties_khr binary[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, 0};
    for (int i = 0; semaphores && i < 2; i++)
        s[i] = EXTENSION(clCreateSemaphoreWithPropertiesKHR)(context, binary, NULL);
    pthread_t second;
    program = steps;
    next_step = 0;
    CHECK(pthread_create(&second, NULL, second_thread, NULL));
    program(0);
    CHECK(pthread_join(second, NULL));
    /* A callback may have the last steps. */
    await_turn(count);
    pass_turn();
    for (int i = 0; i < 4; i++)
        CHECK(clFlush(q[i]));
    for (int i = 0; i < 4; i++) {
        CHECK(clFinish(q[i]));
        RELEASE(q[i]);
    }
}
