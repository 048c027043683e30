/* Rounds of host work, a kernel and a clFinish. The first argument adds one thing that relies on
 * that wait, or seems to. Tests find a line by the word in the comment at its end. */
#include "case.h"
#include <CL/cl_gl.h>
#include <pthread.h>

#define IS(name) (strcmp(mode, name) == 0)

static const char *mode;
static cl_context context;
static cl_command_queue queue, other;
static cl_kernel kernel;
static cl_mem buffer;
static cl_int host[COUNT];
static pthread_barrier_t turn;

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
}

static void CL_CALLBACK natively(void *unused)
{
    (void)unused;
}

static void *set_gate(void *gate)
{
    usleep(5000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE)); /* set */
    return NULL;
}

static void ask_times(cl_event event)
{
    cl_ulong end;
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL)); /* times */
}

static void collect(cl_event read)
{
    CHECK(clWaitForEvents(1, &read)); /* again */
}

static void launch(cl_event after, cl_event *done)
{
    size_t size = COUNT;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, after != NULL, /* launch */
                                 after ? &after : NULL, done));
}

static void add_reliance(cl_event done, cl_event *read)
{
    if (IS("write") || IS("blocking-write"))
        CHECK(clEnqueueWriteBuffer(queue, buffer, IS("blocking-write"), 0, BYTES, host, 0, NULL, NULL)); /* write */
    if (IS("read") || IS("read-twice"))
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, read)); /* read */
    if (IS("callback"))
        CHECK(clSetEventCallback(done, CL_COMPLETE, on_complete, NULL)); /* callback */
    if (IS("gl"))
        CHECK(clEnqueueReleaseGLObjects(queue, 1, &buffer, 0, NULL, NULL)); /* gl */
    if (IS("native"))
        CHECK(clEnqueueNativeKernel(queue, natively, NULL, 0, 0, NULL, NULL, 0, NULL, NULL)); /* native */
}

static void rounds(void)
{
    enum { ROUNDS = 6 };
    cl_event done[ROUNDS], read = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t setter;
        cl_event gate = IS("user-event") ? new_user_event(context) : NULL;
        usleep(30 * 1000);
        launch(gate, &done[round]);
        if (gate)
            CHECK(pthread_create(&setter, NULL, set_gate, gate));
        if (IS("read-twice") && read)
            collect(read);
        add_reliance(done[round], &read);
        CHECK(clFinish(queue)); /* wait */
        if (IS("times"))
            ask_times(done[round]);
        if (IS("status"))
            CHECK(event_status(done[round]));
        if (gate)
            CHECK(pthread_join(setter, NULL));
    }
    if (IS("read-twice"))
        collect(read);
    if (!IS("last") && !IS("last-quit"))
        CHECK(clFinish(queue));
    for (int round = 0; IS("times-at-end") && round < ROUNDS; round++)
        ask_times(done[round]);
}

/* Fills that race so much that the search for races gives up on listing them. */
static void crowd(void)
{
    cl_mem crowded = new_buffer(context);
    for (int i = 0; i < 5000; i++)
        enqueue_fill(i % 2 ? queue : other, crowded, i, NULL, NULL);
    CHECK(clFinish(other));
    CHECK(clFinish(queue));
}

/* Its wait returns second, yet nothing else tells this thread that the read is done. */
static void *use_result(void *unused)
{
    CHECK(clFlush(queue));
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    CHECK(clFinish(queue)); /* second */
    return unused;
}

static void two_threads(void)
{
    pthread_t second;
    pthread_barrier_init(&turn, NULL, 2);
    CHECK(pthread_create(&second, NULL, use_result, NULL));
    pthread_barrier_wait(&turn);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clFinish(queue));
    pthread_barrier_wait(&turn);
    CHECK(pthread_join(second, NULL));
}

/* Its first call comes after another thread's wait for the read, but nothing says that it must. */
static void *use_result_late(void *read)
{
    CHECK(clFlush(other));
    CHECK(clWaitForEvents(1, read)); /* late */
    return NULL;
}

static void late_thread(void)
{
    pthread_t late;
    cl_event read;
    CHECK(clEnqueueReadBuffer(queue, buffer, IS("late-blocking"), 0, BYTES, host, 0, NULL, &read));
    CHECK(clFinish(queue));
    CHECK(pthread_create(&late, NULL, use_result_late, &read));
    CHECK(pthread_join(late, NULL));
}

/* The arguments of the two launches have nothing in common. */
static void variables(const char *options, cl_command_queue second)
{
    const char *source = "kernel void count(global int *v) { v[get_global_id(0)] = 1; }";
    cl_kernel count = build_kernel(context, source, "count", options);
    enqueue_kernel(queue, count, buffer, NULL, NULL);
    CHECK(clFinish(queue)); /* variables */
    enqueue_kernel(second, count, new_buffer(context), NULL, NULL);
    CHECK(clFinish(second));
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    cl_int err = CL_SUCCESS;
    cl_platform_id platform;
    mode = argv[argc - 1];
    context = new_context();
    queue = new_queue(context, CL_QUEUE_PROFILING_ENABLE);
    other = new_queue(context, 0);
    kernel = build_add_one(context);
    buffer = IS("host-pointer") ? clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, host, &err)
                                : new_buffer(context);
    if (IS("mapped"))
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &err);
    CHECK(err);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    if (IS("svm"))
        CHECK(clSetKernelArgSVMPointer(kernel, 0, clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0)));
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    if (IS("unrecorded"))
        CHECK(!clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWorkTEST"));

    if (IS("crowd"))
        crowd();
    if (IS("two-threads"))
        two_threads();
    else if (IS("late") || IS("late-blocking"))
        late_thread();
    else if (IS("two-queues") || IS("one-queue"))
        variables(argv[1], IS("one-queue") ? queue : other);
    else
        rounds();
    if (IS("last-quit"))
        _exit(0);
}
