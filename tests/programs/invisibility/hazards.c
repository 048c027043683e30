/* Things that a tracer can disturb, one for each mode. */
#include "case.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;

static void set_up(void)
{
    context = new_context();
    queue = new_queue(context, 0);
    buffer = new_buffer(context);
}

static void rounds(int count)
{
    for (int round = 0; round < count; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        CHECK(read_first(queue, buffer, NULL) != round);
    }
}

/* Counts the calls after which errno is not what it was, over enough of them to fill chunks. */
static void *errno_kept(void *unused)
{
    int changed = 0, last = 0;
    cl_event event;
#define TRY(call) (errno = EILSEQ, (void)(call), changed += errno != EILSEQ, last = errno)
    TRY(queue = new_queue(context, 0));
    for (int round = 0; round < 20000; round++) {
        TRY(enqueue_fill(queue, buffer, round, NULL, &event));
        TRY(round % 2 ? clFinish(queue) : clWaitForEvents(1, &event));
        TRY(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
        TRY(clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, 0, NULL, 0, NULL, NULL));
        TRY(clReleaseEvent(event));
    }
    printf("changed %d, last %d\n", changed, last);
    return unused;
}

static void late(const char *when)
{
    rounds(1);
    puts(when);
}

static int exits_late;
static void first_handler(void) { late("handler from before OpenCL"); }
static void second_handler(void) { late("handler from after"); }

__attribute__((destructor)) static void destructor(void)
{
    if (exits_late)
        late("destructor");
}

/* Asks to run again, so that it also runs after every other key's destructor. */
static pthread_key_t key;
static void dying(void *times)
{
    late("dying thread");
    pthread_setspecific(key, (char *)times - 1);
}

static void *short_thread(void *unused)
{
    late("thread");
    CHECK(pthread_key_create(&key, dying));
    pthread_setspecific(key, (void *)3);
    return unused;
}

static void on_thread(void *(*work)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL));
    CHECK(pthread_join(thread, NULL));
}

/* One finished fill, one endless kernel, and one fill behind it. */
static void in_flight(void)
{
    const char *source = "kernel void spin(global volatile int *v) { while (v[0] != -1) {} }";
    cl_kernel kernel = build_kernel(context, source, "spin", NULL);
    enqueue_fill(queue, buffer, 1, NULL, NULL);
    CHECK(clFinish(queue));
    cl_event spinning;
    enqueue_kernel(queue, kernel, buffer, NULL, &spinning);
    enqueue_fill(queue, buffer, 2, NULL, NULL);
    CHECK(clFlush(queue));
    /* PoCL may crash by itself if the process exits while it compiles. */
    while (event_status(spinning) > CL_RUNNING)
        usleep(1000);
}

static void *enqueue_for_ever(void *unused)
{
    cl_command_queue own = new_queue(context, 0);
    for (;;)
        read_first(own, buffer, NULL);
    return unused;
}

static void exit_under_threads(void)
{
    pthread_t thread;
    for (int count = 0; count < 2; count++)
        CHECK(pthread_create(&thread, NULL, enqueue_for_ever, NULL));
    rounds(100);
}

/* Work stays unflushed on one queue while the program waits for another, sleeps, and asks about it. */
static void unflushed(void)
{
    cl_command_queue idle = new_queue(context, 0);
    cl_int seen = 0, seven = 7;
    cl_uint references;
    cl_event event;
    cl_mem other = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof seen, &seen, NULL);
    CHECK(clEnqueueWriteBuffer(idle, other, CL_FALSE, 0, sizeof seven, &seven, 0, NULL, &event));
    rounds(1);
    usleep(400000);
    CHECK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &references, NULL));
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, 4, &references, NULL));
    rounds(1);
    printf("seen %d, references %u\n", seen, references);
}

static void never_waits(int flushes)
{
    for (int round = 0; round < 20000; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        if (flushes)
            CHECK(clFlush(queue));
    }
}

static void *kill_soon(void *unused)
{
    sleep(2);
    raise(SIGKILL);
    return unused;
}

/* Five fills finish with no wait for them; a marker behind a user event never does. */
static void killed(int blocks)
{
    pthread_t thread;
    cl_event gate = new_user_event(context);
    for (int round = 0; round < 5; round++)
        enqueue_fill(queue, buffer, round, NULL, NULL);
    CHECK(clFlush(queue));
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    CHECK(pthread_create(&thread, NULL, kill_soon, NULL));
    if (blocks)
        clFinish(queue);
    pause();
}

/* As a daemon does: closes every file, and opens its own under the numbers that come free. */
static void closes_files(void)
{
    struct stat status;
    int files[8];
    rounds(1);
    for (int file = 3; file < 1024; file++)
        close(file);
    for (int at = 0; at < 8; at++)
        files[at] = fileno(tmpfile());
    rounds(20000);
    for (int at = 0; at < 8; at++) {
        CHECK(fstat(files[at], &status));
        printf("file %d has %d bytes\n", files[at], (int)status.st_size);
    }
}

/* A signal that the program blocks after its first command must still be its own to take. */
static void takes_signal(void)
{
    sigset_t set;
    int taken;
    rounds(1);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL));
    CHECK(kill(getpid(), SIGUSR1));
    usleep(200000);
    CHECK(sigwait(&set, &taken));
    printf("took signal %d\n", taken);
}

static void *blocks(void *gate)
{
    rounds(1);
    CHECK(clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, 0, NULL, 0, NULL, NULL) == CL_SUCCESS);
    return (void *)(long)clWaitForEvents(1, (cl_event *)&gate);
}

/* A thread with the smallest stack there is makes calls, fails one, and is cancelled in a wait. */
static void cancelled(void)
{
    pthread_t thread;
    pthread_attr_t small;
    void *result;
    CHECK(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
    CHECK(pthread_create(&thread, &small, blocks, new_user_event(context)));
    CHECK(pthread_cancel(thread) || pthread_join(thread, &result));
    printf("cancelled: %d\n", result == PTHREAD_CANCELED);
}

static void remove_logs(void)
{
    rounds(1);
    CHECK(system("rm -r \"${CLWEAVE_OUTPUT:?}\""));
    rounds(20000);
    on_thread(short_thread);
}

int main(int argc, char **argv)
{
#define MODE(name) if (has_mode(argc, argv, name))
    alarm(120);
    MODE("late") exits_late = !atexit(first_handler);
    errno = EILSEQ;
    set_up();
    MODE("errno") printf("after start %d\n", errno), errno_kept(NULL), on_thread(errno_kept);
    MODE("dlerror") printf("dlerror: %s\n", dlerror() ? "set" : "none");
    MODE("late") atexit(second_handler), late("main");
    MODE("dying") on_thread(short_thread);
    MODE("main-leaves") rounds(1), pthread_exit(NULL);
    MODE("in-flight") in_flight();
    MODE("exit-under-threads") exit_under_threads();
    MODE("unflushed") unflushed();
    MODE("never-waits") never_waits(argc > 2);
    MODE("killed") killed(argc > 2);
    MODE("closes-files") closes_files();
    MODE("cancelled") cancelled();
    MODE("signal") takes_signal();
    MODE("rounds") rounds(atoi(argv[2]));
    MODE("remove-logs") remove_logs();
    puts("done");
    return 0;
}
