/* What a generated program needs. Two threads run the same function and take turns, so calls
 * never overlap and each step is made by the thread that it names. */
#include "case.h"
#include <pthread.h>

static cl_context context;
static cl_command_queue q[4];
static cl_mem m[4];
static cl_event e[64];
static cl_kernel kernel;
static cl_int host[COUNT], back[64][COUNT], lent[COUNT];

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
    if (is_second == thread) { \
        await_turn(step); \
        __VA_ARGS__; \
        pass_turn(); \
    }
#define XYZ(x, y, z) ((size_t[]){x, y, z})
#define EVENTS(...) ((cl_event[]){__VA_ARGS__})

static inline void set_arguments(cl_mem in, cl_mem out)
{
    CHECK(clSetKernelArg(kernel, 0, sizeof in, &in));
    CHECK(clSetKernelArg(kernel, 1, sizeof out, &out));
}

static inline void poll_until_done(cl_event event)
{
    while (event_status(event) != CL_COMPLETE)
        usleep(100);
}

/* The answer does not matter, and is a refusal while the command runs. */
static inline void ask_times(cl_event event)
{
    cl_ulong end;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
}

static void (*program)(int is_second);

static void *second_thread(void *unused)
{
    program(1);
    return unused;
}

/* m[0] and m[1] are buffers, and m[2] and m[3] the halves of m[0]. */
static void run(void (*steps)(int), unsigned out_of_order, int host_pointer)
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
    pthread_t second;
    program = steps;
    next_step = 0;
    CHECK(pthread_create(&second, NULL, second_thread, NULL));
    program(0);
    CHECK(pthread_join(second, NULL));
    for (int i = 0; i < 4; i++)
        CHECK(clFlush(q[i]));
    for (int i = 0; i < 4; i++) {
        CHECK(clFinish(q[i]));
        RELEASE(q[i]);
    }
}
