/* Correct programs that meet the habits of GPU drivers. None asks about a command itself. */
#include "../check/scenes.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

enum { ROUNDS = 12 };

/* An upload on one queue; on the other a barrier that waits for it, and a kernel on each side of a
 * map and an unmap. Only the second queue is waited for. */
static void pipeline(void)
{
    cl_kernel kernel = named_kernel("work", "global int *v");
    for (int round = 0; round < ROUNDS; round++) {
        cl_event sent;
        WRITE(q0, buffer, 0, BYTES);
        CHECK(clEnqueueMarkerWithWaitList(q0, 0, NULL, &sent));
        CHECK(clFlush(q0));
        CHECK(clEnqueueBarrierWithWaitList(q1, 1, &sent, NULL));
        enqueue_kernel(q1, kernel, buffer, NULL, NULL);
        void *mapped =
            clEnqueueMapBuffer(q1, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, &err);
        CHECK(err);
        CHECK(clEnqueueUnmapMemObject(q1, buffer, mapped, 0, NULL, NULL));
        enqueue_kernel(q1, kernel, buffer, NULL, NULL);
        CHECK(clFinish(q1));
        RELEASE(sent);
    }
    RELEASE(kernel);
}

/* Dies as soon as a wait has proved a chain of commands through both queues complete. */
static void killed_after_a_chain(void)
{
    cl_command_queue unordered = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event filled, again, last;
    enqueue_fill(q0, buffer, 1, NULL, NULL);
    enqueue_fill(q0, buffer, 2, NULL, &filled);
    CHECK(clFlush(q0));
    enqueue_fill(unordered, buffer, 3, filled, &again);
    CHECK(clFlush(unordered));
    enqueue_fill(q1, buffer, 4, again, NULL);
    enqueue_fill(q1, buffer, 5, NULL, &last);
    CHECK(clWaitForEvents(1, &last));
    raise(SIGKILL);
}

/* Waits in every way for earlier work and for another queue, while a kernel runs that never ends. */
static void beside_a_kernel(void)
{
    cl_kernel endless = named_kernel("endless", "global int *v");
    cl_mem other = new_buffer(context);
    cl_event filled;
    cl_uint references;
    enqueue_fill(q0, buffer, 1, NULL, NULL);
    enqueue_fill(q0, buffer, 2, NULL, &filled);
    CHECK(clEnqueueMarkerWithWaitList(q0, 0, NULL, NULL));
    enqueue_kernel(q0, endless, buffer, NULL, NULL);
    CHECK(clWaitForEvents(1, &filled));
    for (int round = 0; round < 5; round++) {
        enqueue_fill(q1, other, round, NULL, NULL);
        CHECK(clFinish(q1));
        read_first(q1, other, NULL);
        CHECK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &references, NULL));
    }
    usleep(200000);
    puts("done");
    exit(0);
}

/* Leaves minutes of work behind, in kernels that each end soon. */
static void exit_before_a_backlog(void)
{
    cl_kernel kernel = named_kernel("work", "global int *v");
    for (int round = 0; round < 1000; round++)
        enqueue_kernel(q0, kernel, buffer, NULL, NULL);
    CHECK(clFlush(q0));
    exit(0);
}

/* Ends as a worker of Python's multiprocessing does. */
static void abrupt_exit(void)
{
    for (int round = 0; round < 200; round++)
        enqueue_fill(q0, buffer, round, NULL, NULL);
    CHECK(clFinish(q0));
    _exit(0);
}

static cl_event last_gate;

static void open_and_wait(void)
{
    CHECK(clSetUserEventStatus(last_gate, CL_COMPLETE));
    CHECK(clFinish(q0));
}

/* As a static object's destructor does, which runs after the tracer's exit handler. */
static void wait_in_an_exit_handler(void)
{
    last_gate = new_user_event(context);
    atexit(open_and_wait);
    for (int round = 0; round < 3; round++)
        enqueue_fill(q0, buffer, round, last_gate, NULL);
    exit(0);
}

/* The user event takes the address of the first fill's event. The second fill is never flushed. */
static void user_event_at_an_old_address(void)
{
    cl_event filled;
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    CHECK(clFinish(q0));
    RELEASE(filled);
    cl_event gate = new_user_event(context);
    enqueue_fill(q0, buffer, 2, NULL, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &gate));
    exit(0);
}

static void CL_CALLBACK say_gone(cl_context gone, void *unused)
{
    (void)gone, (void)unused;
    puts("destroyed");
}

static void context_destructor(void)
{
    cl_context own = new_context();
    cl_command_queue queue = new_queue(own, 0);
    cl_mem data = new_buffer(own);
    CHECK(clSetContextDestructorCallback(own, say_gone, NULL));
    for (int round = 0; round < 200; round++)
        enqueue_fill(queue, data, round, NULL, NULL);
    CHECK(clFinish(queue));
    RELEASE(data);
    RELEASE(queue);
    RELEASE(own);
    puts("released");
}

static sem_t called;
static pthread_t main_thread;

static void CL_CALLBACK say_where(cl_event event, cl_int status, void *unused)
{
    char name[16];
    (void)event, (void)status, (void)unused;
    CHECK(pthread_getname_np(pthread_self(), name, sizeof name));
    if (strcmp(name, "clweave") == 0)
        puts("a callback ran on the tracer's thread");
    if (pthread_equal(pthread_self(), main_thread))
        puts("a callback ran on the main thread");
    sem_post(&called);
}

/* Its callbacks are due while it waits for the queue, releases memory and sleeps. */
static void callbacks(void)
{
    main_thread = pthread_self();
    CHECK(sem_init(&called, 0, 0));
    for (int round = 0; round < 6; round++) {
        cl_event filled, gate = new_user_event(context);
        enqueue_fill(q0, buffer, round, gate, &filled);
        CHECK(clSetEventCallback(filled, CL_COMPLETE, say_where, NULL));
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(round % 2 ? clFinish(q0) : clFlush(q0));
        RELEASE(new_buffer(context));
        CHECK(sem_wait(&called));
        RELEASE(filled);
        RELEASE(gate);
    }
}

/* Leaves a callback due for several of the tracer's searches. Its driver is set to keep callbacks
 * until the program asks. */
static void late_callback(void)
{
    cl_event filled, gate = new_user_event(context);
    main_thread = pthread_self();
    CHECK(sem_init(&called, 0, 0));
    enqueue_fill(q0, buffer, 1, gate, &filled);
    CHECK(clSetEventCallback(filled, CL_COMPLETE, say_where, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(q0));
    usleep(300000);
    puts("waiting");
    CHECK(clWaitForEvents(1, &filled));
    CHECK(sem_wait(&called));
    RELEASE(filled);
    RELEASE(gate);
}

/* The driver is scripted to fail the fill. Nothing waits for it or flushes it. */
static void unnoticed_failure(void)
{
    enqueue_fill(q0, buffer, 1, NULL, NULL);
    CHECK(clEnqueueMarkerWithWaitList(q0, 0, NULL, NULL));
    usleep(300000);
}

static void property_list(void)
{
    cl_queue_properties list[4] = {CL_QUEUE_PROPERTIES, 77, 77, 77};
    size_t size;
    CHECK(clGetCommandQueueInfo(q0, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("%zu bytes, flags %d\n", size, (int)list[1]);
}

/* Reads an event's times after its queue has gone, and another has taken its address. */
static void outlived_queue(void)
{
    cl_event filled;
    cl_ulong end;
    cl_command_queue profiled = new_queue(context, CL_QUEUE_PROFILING_ENABLE);
    enqueue_fill(profiled, buffer, 1, NULL, &filled);
    CHECK(clFinish(profiled));
    RELEASE(profiled);
    cl_command_queue plain = new_queue(context, 0);
    printf("%d\n", clGetEventProfilingInfo(filled, CL_PROFILING_COMMAND_END, 8, &end, NULL));
    RELEASE(filled);
    RELEASE(plain);
}

/* Enough launches for the tracer to want to know what timing costs, and no marker with an event. */
static void many_launches(void)
{
    cl_kernel kernel = named_kernel("work", "global int *v");
    for (int round = 0; round < 600; round++) {
        enqueue_kernel(q0, kernel, buffer, NULL, NULL);
        if (round % 100 == 0)
            CHECK(clEnqueueBarrierWithWaitList(q0, 0, NULL, NULL));
    }
    CHECK(clFinish(q0));
    RELEASE(kernel);
}

/* Asks for the reference counts of many pending events, and of their context. */
static void reference_counts(void)
{
    enum { EVENTS = 3000 };
    static cl_event events[EVENTS];
    cl_command_queue unordered = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = new_user_event(context);
    cl_uint count, sum = 0;
    for (int at = 0; at < EVENTS; at++) {
        CHECK(clEnqueueMarkerWithWaitList(unordered, 1, &gate, &events[at]));
        CHECK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &count, NULL));
    }
    for (int at = 0; at < EVENTS; at++) {
        CHECK(clGetEventInfo(events[at], CL_EVENT_REFERENCE_COUNT, 4, &count, NULL));
        sum += count;
    }
    printf("%u references\n", sum);
    fflush(stdout);
    _exit(0);
}

int main(int argc, char **argv)
{
    alarm(60);
    return play(argc, argv, (struct scene[]){
        SCENE(pipeline), SCENE(killed_after_a_chain), SCENE(beside_a_kernel), SCENE(callbacks),
        SCENE(late_callback), SCENE(unnoticed_failure), SCENE(property_list),
        SCENE(outlived_queue), SCENE(many_launches), SCENE(reference_counts),
        SCENE(exit_before_a_backlog), SCENE(abrupt_exit), SCENE(user_event_at_an_old_address),
        SCENE(context_destructor), SCENE(wait_in_an_exit_handler), {0}});
}
