/* Programs whose bottleneck is known; the first argument chooses one. Tests find a line by the
 * word in the comment at its end. Kernel `slow` takes tens of milliseconds on a real driver. */
#include "case.h"
#include <pthread.h>
#include <time.h>

static const char *source =
    "kernel void slow(global uint *v, uint turns) {"
    "  uint x = v[0]; for (uint i = 0; i < turns; i++) x = (x ^ (x >> 15)) * 0x2c1b3c6du + i; v[0] = x; }"
    "kernel void quick(global uint *v) { v[0] += 1; }";
static const size_t one = 1;
static cl_context context;
static cl_command_queue first, second;
static cl_kernel slow, quick;
static cl_mem a, b;

#define LAUNCH(queue, kernel, ...)                                                               \
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, __VA_ARGS__))

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void slow_producer(void)
{
    for (int i = 0; i < 10; i++) {
        cl_event made;
        LAUNCH(first, slow, 0, NULL, &made); /* producer */
        CHECK(clFlush(first));
        LAUNCH(second, quick, 1, &made, NULL); /* consumer */
        RELEASE(made);
    }
    CHECK(clFinish(second)); /* last */
}

static void idle_host(int burn)
{
    for (int i = 0; i < 4; i++) {
        LAUNCH(first, quick, 0, NULL, NULL);
        CHECK(clFinish(first)); /* before-gap */
        double until = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.05;
        while (burn && seconds(CLOCK_THREAD_CPUTIME_ID) < until) {}
        usleep(burn ? 0 : 250 * 1000);
        LAUNCH(first, quick, 0, NULL, NULL); /* after-gap */
    }
    CHECK(clFinish(first));
}

/* The host rests as long as the kernel took, so the two stay in balance on a loaded machine. */
static void needless_finish(int mended)
{
    for (int i = 0; i < 10; i++) {
        double began = seconds(CLOCK_MONOTONIC);
        LAUNCH(first, slow, 0, NULL, NULL);
        CHECK(clFlush(first));
        if (!mended)
            CHECK(clFinish(first)); /* needless */
        usleep(mended ? 1000 : (seconds(CLOCK_MONOTONIC) - began) * 1e6);
    }
    CHECK(clFinish(first));
}

/* Only the wait keeps each fill from racing with the kernel. */
static void guarding_finish(void)
{
    cl_event filled = NULL;
    for (int i = 0; i < 5; i++) {
        LAUNCH(first, slow, filled != NULL, filled ? &filled : NULL, NULL);
        CHECK(clFinish(first)); /* guard */
        if (filled)
            RELEASE(filled);
        enqueue_fill(second, a, i, NULL, &filled);
        CHECK(clFlush(second));
        usleep(30 * 1000);
    }
    RELEASE(filled);
    CHECK(clFinish(second));
}

/* Writes and kernels that share no data, on one queue or on two. */
static void transfers(cl_command_queue uploads)
{
    static cl_int data[COUNT];
    cl_event gate = new_user_event(context);
    for (int i = 0; i < 4; i++) {
        CHECK(clEnqueueWriteBuffer(uploads, b, CL_FALSE, 0, BYTES, data, 1, &gate, NULL)); /* upload */
        LAUNCH(first, slow, 1, &gate, NULL);
    }
    CHECK(clFlush(uploads));
    CHECK(clFlush(first));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(first));
    CHECK(clFinish(uploads));
    RELEASE(gate);
}

static void late_flush(void)
{
    LAUNCH(first, quick, 0, NULL, NULL); /* unflushed */
    usleep(400 * 1000);
    CHECK(clFinish(first));
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    slow_producer();
    return unused;
}

/* The main thread only joins the worker, which OpenCL does not see. */
static void handed_over(void)
{
    pthread_t worker;
    LAUNCH(first, quick, 0, NULL, NULL);
    CHECK(pthread_create(&worker, NULL, work, NULL));
    CHECK(pthread_join(worker, NULL));
    read_first(first, a, NULL);
}

static void *set_gate(void *gate)
{
    usleep(200 * 1000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE)); /* set */
    return NULL;
}

/* The setter does not exist while the main thread sleeps. */
static void young_setter(int host_waits)
{
    pthread_t setter;
    LAUNCH(first, slow, 0, NULL, NULL);
    CHECK(clFinish(first));
    usleep(300 * 1000);
    cl_event gate = new_user_event(context);
    if (!host_waits)
        LAUNCH(first, quick, 1, &gate, NULL);
    CHECK(pthread_create(&setter, NULL, set_gate, gate));
    CHECK(host_waits ? clWaitForEvents(1, &gate) : clFinish(first));
    CHECK(pthread_join(setter, NULL));
    RELEASE(gate);
}

static void CL_CALLBACK rest(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    usleep(500 * 1000);
}

/* The event is complete, so the callback can run inside the call that registers it. */
static void inline_callback(void)
{
    cl_event done;
    LAUNCH(first, quick, 0, NULL, &done);
    CHECK(clFinish(first));
    CHECK(clSetEventCallback(done, CL_COMPLETE, rest, NULL)); /* registered */
    RELEASE(done);
    read_first(first, a, NULL);
}

static void CL_CALLBACK rest_natively(void *unused)
{
    rest(NULL, 0, unused);
}

static void native(void)
{
    CHECK(clEnqueueNativeKernel(first, rest_natively, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    CHECK(clFinish(first));
}

static void many(void)
{
    for (int i = 0; i < 400; i++)
        LAUNCH(first, i % 2 ? quick : slow, 0, NULL, NULL);
    CHECK(clFinish(first));
}

int main(int argc, char **argv)
{
    cl_uint turns = 20 * 1000 * 1000;
    context = new_context();
    first = new_queue(context, 0);
    second = new_queue(context, 0);
    a = new_buffer(context);
    b = new_buffer(context);
    slow = build_kernel(context, source, "slow", NULL);
    quick = build_kernel(context, source, "quick", NULL);
    CHECK(clSetKernelArg(slow, 0, sizeof a, &a));
    CHECK(clSetKernelArg(slow, 1, sizeof turns, &turns));
    CHECK(clSetKernelArg(quick, 0, sizeof b, &b));

    if (has_mode(argc, argv, "producer"))
        slow_producer();
    if (has_mode(argc, argv, "sleep") || has_mode(argc, argv, "burn"))
        idle_host(has_mode(argc, argv, "burn"));
    if (has_mode(argc, argv, "needless") || has_mode(argc, argv, "mended"))
        needless_finish(has_mode(argc, argv, "mended"));
    if (has_mode(argc, argv, "guard"))
        guarding_finish();
    if (has_mode(argc, argv, "one-queue") || has_mode(argc, argv, "two-queues"))
        transfers(has_mode(argc, argv, "one-queue") ? first : second);
    if (has_mode(argc, argv, "late-flush"))
        late_flush();
    if (has_mode(argc, argv, "join"))
        handed_over();
    if (has_mode(argc, argv, "many"))
        many();
    if (has_mode(argc, argv, "young-setter") || has_mode(argc, argv, "young-setter-wait"))
        young_setter(has_mode(argc, argv, "young-setter-wait"));
    if (has_mode(argc, argv, "inline-callback"))
        inline_callback();
    if (has_mode(argc, argv, "native"))
        native();

    RELEASE(slow);
    RELEASE(quick);
    RELEASE(a);
    RELEASE(b);
    RELEASE(first);
    RELEASE(second);
    RELEASE(context);
    return 0;
}
