/* Many tiny launches, for what `--timing auto` makes of them: launches MODE
 *
 *   mixed      `tiny` 12,000 times, `rare` after every 2,000, and 30 of `slow` among the last
 *   few        `tiny` 100 times
 *   paused     `tiny` 2,400 times, with a pause after each
 *   unwaited   `slow` 6,000 times, and one wait at the end
 *   refused    `tiny` 6,000 times, and no wait's result is looked at
 *   warmed     `slow` once, a wait, and then `slow` 12,000 times
 *   events     `tiny` 12,000 times, each with an event
 *   profiled   the same on a queue that the program profiles; it reads every end time
 *   late       the same, but it turns profiling on only after 6,000
 *   threads    6,000 with events from one thread, as many from each of two, and then from one again
 *
 * The rest launch `tiny` 6,000 times, give a sign of a failure, and launch it 3,000 times more:
 *
 *   wait       a wait for one more launch, which the driver is to fail
 *   poll       a status query on that launch
 *   callback   a callback on it
 *   error      the context's error callback
 *   user       a user event that is set to an error
 *   finish     a clFinish, which the driver is to refuse
 *   mistake    no sign: a launch and a wait with wrong arguments */
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include "case.h"
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static cl_context context;
static cl_command_queue queue;
static cl_kernel tiny, rare, slow;
static int is_profiled;
static atomic_int called;

static void launch(cl_kernel kernel, cl_event *event)
{
    size_t one = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, event));
}

static void batches(cl_kernel kernel, int count)
{
    for (int i = 1; i <= count; i++) {
        launch(kernel, NULL);
        if (i % 100 == 0)
            CHECK(clFinish(queue));
    }
}

/* 6,000 launches, which see profiling only if the program has asked for it. */
static void *with_events(void *unused)
{
    for (int batch = 0; batch < 60; batch++) {
        cl_event events[100];
        cl_ulong end;
        cl_command_queue_properties flags;
        for (int i = 0; i < 100; i++)
            launch(tiny, &events[i]);
        CHECK(clFinish(queue));
        CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
        CHECK(flags != (is_profiled ? CL_QUEUE_PROFILING_ENABLE : 0));
        for (int i = 0; i < 100; i++) {
            cl_int status = clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
            CHECK(status != (is_profiled ? CL_SUCCESS : CL_PROFILING_INFO_NOT_AVAILABLE));
            RELEASE(events[i]);
        }
    }
    return unused;
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status, (void)data;
    called = 1;
}

static void CL_CALLBACK on_error(const char *text, const void *detail, size_t size, void *data)
{
    (void)text, (void)detail, (void)size, (void)data;
    called = 1;
}

static void give_sign(const char *mode)
{
    cl_event event = NULL;
    if (!strcmp(mode, "user")) {
        event = new_user_event(context);
        CHECK(clSetUserEventStatus(event, -1));
    } else if (!strcmp(mode, "finish")) {
        CHECK(clFinish(queue) == CL_SUCCESS);
    } else if (!strcmp(mode, "mistake")) {
        CHECK(clEnqueueNDRangeKernel(queue, NULL, 1, NULL, NULL, NULL, 0, NULL, NULL) == CL_SUCCESS);
        CHECK(clWaitForEvents(0, NULL) == CL_SUCCESS);
    } else {
        launch(tiny, &event);
    }
    if (!strcmp(mode, "wait"))
        CHECK(clWaitForEvents(1, &event) == CL_SUCCESS);
    while (!strcmp(mode, "poll") && event_status(event) > CL_COMPLETE)
        usleep(100);
    if (!strcmp(mode, "callback"))
        CHECK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
    while ((!strcmp(mode, "callback") || !strcmp(mode, "error")) && !called)
        usleep(100);
    if (event)
        RELEASE(event);
}

int main(int argc, char **argv)
{
    CHECK(argc != 2);
    const char *mode = argv[1];
    cl_device_id device = first_device();
    context = clCreateContext(NULL, 1, &device, strcmp(mode, "error") ? NULL : on_error, NULL, NULL);
    is_profiled = !strcmp(mode, "profiled");
    queue = new_queue(context, is_profiled ? CL_QUEUE_PROFILING_ENABLE : 0);
    tiny = build_kernel(context, "kernel void tiny() {}", "tiny", NULL);
    rare = build_kernel(context, "kernel void rare() {}", "rare", NULL);
    slow = build_kernel(context, "kernel void slow() {}", "slow", NULL);

    if (!strcmp(mode, "mixed")) {
        for (int round = 0; round < 6; round++) {
            batches(tiny, 2000);
            launch(rare, NULL);
            if (round >= 4)
                batches(slow, round == 4 ? 3 : 27);
        }
    } else if (!strcmp(mode, "few")) {
        batches(tiny, 100);
    } else if (!strcmp(mode, "paused")) {
        for (int i = 0; i < 2400; i++) {
            launch(tiny, NULL);
            usleep(200);
        }
    } else if (!strcmp(mode, "unwaited")) {
        for (int i = 0; i < 6000; i++)
            launch(slow, NULL);
    } else if (!strcmp(mode, "warmed")) {
        launch(slow, NULL);
        CHECK(clFinish(queue));
        for (int i = 0; i < 12000; i++)
            launch(slow, NULL);
    } else if (!strcmp(mode, "refused")) {
        for (int i = 1; i <= 6000; i++) {
            launch(tiny, NULL);
            if (i % 100 == 0)
                clFinish(queue);
        }
        return 0;
    } else if (is_profiled || !strcmp(mode, "events") || !strcmp(mode, "late")) {
        with_events(NULL);
        if (!strcmp(mode, "late")) {
            cl_command_queue_properties old;
            CHECK(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, &old));
            CHECK(old != 0);
            is_profiled = 1;
        }
        with_events(NULL);
    } else if (!strcmp(mode, "threads")) {
        pthread_t other;
        with_events(NULL);
        CHECK(pthread_create(&other, NULL, with_events, NULL));
        with_events(NULL);
        CHECK(pthread_join(other, NULL));
        with_events(NULL);
    } else {
        with_events(NULL);
        give_sign(mode);
        batches(tiny, 3000);
    }
    CHECK(clFinish(queue));
    RELEASE(tiny);
    RELEASE(rare);
    RELEASE(slow);
    RELEASE(queue);
    RELEASE(context);
    return 0;
}
