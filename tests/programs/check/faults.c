/* One fault in each scene, other than a race. */
#include "scenes.h"
#include <pthread.h>

static __attribute__((noinline)) void read_past_the_end(void)
{
    err = clEnqueueReadBuffer(q0, buffer, CL_TRUE, BYTES, 4, host, 0, NULL, NULL); /* @past-end */
    CHECK(err != CL_INVALID_VALUE);
}

static void failed_calls(void)
{
    cl_context elsewhere = new_context();
    cl_event foreign = new_user_event(elsewhere);
    cl_kernel kernel = named_kernel("pair", "global int *a, global int *b");
    cl_mem gone = new_buffer(context);
    RELEASE(gone);

    CHECK(!clEnqueueReadBuffer(q0, gone, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    CHECK(!clEnqueueMarkerWithWaitList(q0, 1, &foreign, NULL));
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(!clEnqueueNDRangeKernel(q0, kernel, 1, NULL, XYZ(1, 1, 1), NULL, 0, NULL, NULL));
    for (int round = 0; round < 3; round++)
        read_past_the_end(); /* @past-end-caller */
    CHECK(!clGetCommandQueueInfo(q0, 0x7777, 0, NULL, NULL));

    RELEASE(kernel);
    RELEASE(foreign);
    RELEASE(elsewhere);
}

static void fail_down_a_chain(cl_event first, int cancel)
{
    cl_event second, third;
    CHECK(clFlush(q0));
    enqueue_fill(q1, buffer, 1, first, &second);
    enqueue_fill(q1, buffer, 2, second, &third);
    CHECK(clFlush(q1));
    if (cancel)
        CHECK(clSetUserEventStatus(first, -7)); /* @cancel */
    CHECK(clWaitForEvents(1, &third) != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST); /* @report */
    RELEASE(first);
    RELEASE(second);
    RELEASE(third);
}

static void failed_kernel(void)
{
    cl_kernel kernel = named_kernel("bad", "");
    cl_event ran;
    CHECK(clEnqueueNDRangeKernel(q0, kernel, 1, NULL, XYZ(1, 1, 1), NULL, 0, NULL, &ran)); /* @bad */
    fail_down_a_chain(ran, 0);
    while (!errors_heard)
        usleep(1000);
    RELEASE(kernel);
}

static void failed_user_event(void)
{
    fail_down_a_chain(new_user_event(context), 1);
}

static void failed_across_queues(void)
{
    cl_event gate = new_user_event(context), filled, fetched;
    enqueue_fill(q0, buffer, 1, gate, &filled);
    CHECK(clEnqueueReadBuffer(q1, buffer, CL_FALSE, 0, BYTES, host, 1, &filled, &fetched));
    CHECK(clFlush(q0));
    CHECK(clSetUserEventStatus(gate, -5));
    CHECK(clWaitForEvents(1, &fetched) != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    clFinish(q1);
    RELEASE(gate);
    RELEASE(filled);
    RELEASE(fetched);
}

/* PoCL never returns from this read. */
static void blocked_on_a_failure(void)
{
    cl_event gate = new_user_event(context);
    CHECK(clSetUserEventStatus(gate, -3));
    alarm(2);
    read_first(q0, buffer, gate);
}

static void blocked_for_good(void)
{
    alarm(1);
    read_first(q0, buffer, new_user_event(context));
}

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate)
{
    (void)event, (void)status;
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void read_after_callback(int flush, unsigned patience)
{
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    CHECK(clSetEventCallback(filled, CL_COMPLETE, open_gate, gate)); /* @register */
    if (flush)
        CHECK(clFlush(q0));
    alarm(patience);
    read_first(q1, buffer, gate);
    finish();
    RELEASE(gate);
    RELEASE(filled);
}

static void callback_flushed(void)
{
    read_after_callback(1, 120);
}

static void callback_unflushed(void)
{
    read_after_callback(0, 120);
}

static void callback_never_runs(void)
{
    read_after_callback(0, 1);
}

static void leaks(void)
{
    cl_event event;
    for (int round = 0; round < 5; round++)
        CHECK(clEnqueueMarkerWithWaitList(q0, 0, NULL, &event)); /* @leaked-events */
    CHECK(clRetainMemObject(buffer));
    finish();
}

static void unfinished(void)
{
    cl_event gate = new_user_event(context);
    for (int round = 0; round < 3; round++)
        enqueue_fill(q0, buffer, round, gate, NULL);
    RELEASE(gate);
}

static void deprecated(void)
{
    for (int round = 0; round < 4; round++)
        CHECK(clEnqueueBarrier(q0));
    finish();
}

static void unflushed(void)
{
    cl_event filled;
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    alarm(1);
    read_first(q1, buffer, filled);
}

static void endless_kernel(void)
{
    enqueue_kernel(q0, named_kernel("spin", "global int *v"), buffer, NULL, NULL);
    WRITE(q0, buffer, 0, BYTES);
    alarm(1);
    finish();
}

static void semaphore_signalled_once(void)
{
    typedef cl_int (*enqueue)(cl_command_queue, cl_uint, void **, void *, cl_uint, void *, void *);
    void *(*create)(cl_context, cl_ulong *, cl_int *) = extension("clCreateSemaphoreWithPropertiesKHR");
    enqueue signal = extension("clEnqueueSignalSemaphoresKHR");
    enqueue wait = extension("clEnqueueWaitSemaphoresKHR");
    cl_ulong binary[] = {0x203D, 1, 0};
    void *semaphore = create(context, binary, &err);
    CHECK(err);

    WRITE(q0, buffer, 0, BYTES);
    CHECK(signal(q0, 1, &semaphore, NULL, 0, NULL, NULL));
    CHECK(clFlush(q0));
    CHECK(wait(q1, 1, &semaphore, NULL, 0, NULL, NULL));
    read_first(q1, buffer, NULL);
    CHECK(wait(q1, 1, &semaphore, NULL, 0, NULL, NULL));
    alarm(1);
    finish();
}

static void stuck_in_flush(void)
{
    alarm(5);
    CHECK(clFlush(q0));
}

static void *flush_late(void *unused)
{
    usleep(100 * 1000);
    CHECK(clFlush(q0));
    return unused;
}

static void flushed_by_another_thread(void)
{
    cl_event filled;
    pthread_t thread;
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    CHECK(pthread_create(&thread, NULL, flush_late, NULL));
    read_first(q1, buffer, filled);
    CHECK(pthread_join(thread, NULL));
    RELEASE(filled);
}

static void *set_on_input(void *gate)
{
    getchar();
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

/* Blocks until its standard input is closed. */
static void blocked_until_input(void)
{
    pthread_t thread;
    cl_event gate = clCreateUserEvent(context, &err); /* @gate */
    enqueue_fill(q0, buffer, 1, gate, NULL);
    alarm(120);
    CHECK(pthread_create(&thread, NULL, set_on_input, gate));
    finish();
    CHECK(pthread_join(thread, NULL));
    RELEASE(gate);
}

/* The staging memory changes three times, each after the program knows that the write is done. */
static void staging_reused_soundly(void)
{
    cl_event wrote;
    WRITE(q0, buffer, 0, BYTES);
    read_first(q0, buffer, NULL);
    host[0]++;
    CHECK(clEnqueueWriteBuffer(q0, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &wrote));
    CHECK(clFlush(q0));
    while (event_status(wrote) != CL_COMPLETE)
        usleep(1000);
    host[0]++;
    WRITE(q0, buffer, 0, BYTES);
    enqueue_fill(q0, buffer, 77, NULL, NULL);
    CHECK(clEnqueueReadBuffer(q0, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clFlush(q0));
    usleep(200 * 1000);
    finish();
    RELEASE(wrote);
}

int main(int argc, char **argv)
{
    return play(argc, argv, (struct scene[]){
        SCENE(failed_calls), SCENE(failed_kernel), SCENE(failed_user_event), SCENE(leaks),
        SCENE(unfinished), SCENE(deprecated), SCENE(unflushed), SCENE(endless_kernel),
        SCENE(flushed_by_another_thread), SCENE(blocked_until_input),
        SCENE(semaphore_signalled_once), SCENE(stuck_in_flush),
        SCENE(failed_across_queues), SCENE(blocked_on_a_failure), SCENE(blocked_for_good),
        SCENE(callback_flushed), SCENE(callback_unflushed), SCENE(callback_never_runs),
        SCENE(staging_reused_soundly), {0}});
}
