/* Programs of which only a part is recorded: part MODE. Each makes all its objects first. */
#include "case.h"
#include "../../../include/clweave.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static cl_context context;
static cl_command_queue queue, other;
static cl_mem whole, half;
static cl_kernel kernel;

static void launch(cl_command_queue on, cl_event after, cl_event *done)
{
    size_t size = COUNT / 2;
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &size, NULL, after != NULL, after ? &after : NULL, done));
}

static void steps(int count)
{
    for (int i = 0; i < count; i++) {
        launch(queue, NULL, NULL);
        CHECK(clFinish(queue)); /* step's wait */
    }
}

/* Two windows of 10 steps, in a range that began before them, with 0.4 s between. */
static void windows(void)
{
    clweave_range_begin("run");
    steps(5);
    clweave_start();
    steps(10);
    clweave_stop();
    steps(5);
    usleep(400000);
    /* The driver may give the next one its address. */
    RELEASE(half);
    half = new_buffer(context);
    CHECK(clSetKernelArg(kernel, 0, sizeof half, &half));
    clweave_start();
    steps(10);
    clweave_stop();
    steps(5);
    clweave_range_end();
}

/* What would look like faults to a check that took the window for the whole run. */
static void edges(void)
{
    cl_int err, data[COUNT] = {0};
    cl_mem blank = clCreateBuffer(context, 0, BYTES, NULL, &err);
    cl_event filled, launched, gate = new_user_event(context);
    enqueue_fill(other, blank, 1, NULL, &filled);
    CHECK(clFlush(other));
    void *mapped = clEnqueueMapBuffer(queue, half, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, NULL, NULL, &err);
    CHECK(clRetainKernel(kernel));
    clweave_start();
    RELEASE(kernel);
    read_first(queue, blank, filled);
    CHECK(clEnqueueUnmapMemObject(queue, half, mapped, 0, NULL, NULL));
    launch(queue, gate, &launched);
    mapped = clEnqueueMapBuffer(other, blank, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &err);
    cl_mem late = clCreateBuffer(context, 0, BYTES, NULL, &err);
    cl_mem sent = new_buffer(context);
    CHECK(clEnqueueWriteBuffer(other, sent, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
    clweave_stop();
    CHECK(clEnqueueUnmapMemObject(other, blank, mapped, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    enqueue_fill(other, late, 1, NULL, NULL);
    CHECK(clFinish(queue));
    CHECK(clFinish(other));
    data[0] = 1;
    RELEASE(launched);
    clweave_start();
    read_first(other, whole, NULL);
    read_first(other, late, NULL);
    RELEASE(filled), RELEASE(gate), RELEASE(blank), RELEASE(late), RELEASE(sent);
}

static void faults(void)
{
    cl_int err;
    cl_event earlier;
    cl_mem twice = new_buffer(context);
    CHECK(clRetainMemObject(twice));
    enqueue_fill(other, twice, 0, NULL, &earlier);
    CHECK(clFinish(other));
    clweave_start();
    enqueue_fill(queue, whole, 1, NULL, NULL);
    CHECK(clEnqueueFillBuffer(other, half, &(cl_int){2}, 4, 0, BYTES / 2, 1, &earlier, NULL));
    CHECK(clFinish(queue));
    CHECK(clFinish(other));
    cl_mem blank = clCreateBuffer(context, 0, BYTES, NULL, &err);
    read_first(queue, blank, NULL);
    clEnqueueMapBuffer(queue, twice, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &err);
    RELEASE(twice), RELEASE(twice);
    clReleaseMemObject(twice); /* third */
    clweave_stop();
    RELEASE(blank), RELEASE(earlier);
}

/* Takes as many steps as each line of its input says, and answers. */
static void driven(void)
{
    for (int count; scanf("%d", &count) == 1; fflush(stdout)) {
        steps(count);
        printf("%d\n", (int)getpid());
    }
}

/* Steps for about so many ms, in ranges. */
static void *go_on(void *ms)
{
    for (intptr_t i = 0; i < (intptr_t)ms; i++, usleep(1000)) {
        clweave_range_begin("step");
        steps(1);
        clweave_range_end();
    }
    return NULL;
}

static pthread_barrier_t turn;

static void *look_in_twice(void *unused)
{
    read_first(other, whole, NULL);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    read_first(other, whole, NULL); /* quiet */
    return unused;
}

/* A long run that ends as the word says. One thread is quiet through it. */
static void long_run(const char *end)
{
    pthread_t quiet, busy;
    cl_event held, gate = clCreateUserEvent(context, NULL); /* gate */
    cl_command_queue gated = new_queue(context, 0);
    CHECK(clEnqueueMarkerWithWaitList(gated, 1, &gate, NULL));
    CHECK(clEnqueueMarkerWithWaitList(gated, 0, NULL, &held));
    CHECK(clFlush(gated));
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&quiet, NULL, look_in_twice, NULL);
    pthread_barrier_wait(&turn);
    go_on((void *)600);
    pthread_barrier_wait(&turn);
    pthread_join(quiet, NULL);
    read_first(queue, whole, NULL); /* last */
    if (!strcmp(end, "crash"))
        raise(SIGSEGV);
    if (!strcmp(end, "kill"))
        raise(SIGKILL);
    if (!strcmp(end, "beside"))
        pthread_create(&busy, NULL, go_on, (void *)100000);
    puts("blocking");
    fflush(stdout);
    while (!strcmp(end, "poll") && event_status(held) != CL_COMPLETE)
        usleep(100);
    CHECK(clFinish(gated)); /* hang */
}

static int is_over;

/* Sound work on objects of its own, with shared ones retained meanwhile. */
static void *churn(void *unused)
{
    cl_command_queue first = new_queue(context, 0), second = new_queue(context, 0);
    cl_kernel own = build_add_one(context);
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        cl_event filled, launched, gate = new_user_event(context);
        cl_mem buffer = clCreateBuffer(context, 0, BYTES, NULL, NULL);
        CHECK(clRetainMemObject(buffer));
        enqueue_fill(first, buffer, 1, gate, &filled);
        CHECK(clFlush(first));
        enqueue_kernel(second, own, buffer, filled, &launched);
        RELEASE(buffer);
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clFlush(second));
        CHECK(read_first(first, buffer, launched) != 2);
        RELEASE(filled), RELEASE(launched), RELEASE(gate), RELEASE(buffer);
    }
    RELEASE(own), RELEASE(first), RELEASE(second);
    return unused;
}

/* The edges fall inside other threads' calls. */
static void threads(void)
{
    pthread_t all[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&all[i], NULL, churn, NULL);
    for (int i = 0; i < 200; i++) {
        clweave_start();
        usleep(500);
        clweave_stop();
        usleep(i % 2 * 200);
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < 3; i++)
        pthread_join(all[i], NULL);
}

/* Blocks as the Python package has them: each is packed by this command line while the process lives. */
static void blocks(const char *clweave)
{
#define SHIM(type, name, ...) ((type(*)(__VA_ARGS__))dlsym(NULL, "clweave_shim_" #name))
    for (int block = 1; block <= 3; block++) {
        char line[8192];
        steps(7);
        unsigned long first = SHIM(unsigned long, block_begin, void)();
        steps(block);
        unsigned long last = SHIM(unsigned long, block_end, void)();
        snprintf(line, sizeof line, "'%s' pack '%s' --first %lu --last %lu -o %d.clweave", clweave,
                 SHIM(const char *, log, void)(), first, last, block);
        CHECK(system(line));
        if (getenv("DROP"))
            SHIM(void, drop, unsigned long)(last + 1);
    }
}

/* A window that opens while its queue is busy. */
static void backlog(void)
{
    for (int i = 0; i < 8; i++)
        launch(queue, NULL, NULL);
    CHECK(clFlush(queue));
    clweave_start();
    steps(1);
}

/* The host stays ahead of the device all through the window. */
static void deep_backlog(void)
{
    for (int i = 0; i < 30; i++) {
        if (i == 20)
            clweave_start();
        launch(queue, NULL, NULL);
    }
    CHECK(clFinish(queue));
}

/* Nothing in the window waits for some short commands. */
static void unawaited(void)
{
    cl_mem spare = new_buffer(context);
    clweave_start();
    for (int i = 0; i < 100; i++)
        enqueue_fill(other, spare, 0, NULL, NULL);
    CHECK(clFlush(other));
    steps(300);
    clweave_stop();
}

/* One iteration has a long part on each side of a pause. */
static void astride(void)
{
    clweave_start();
    steps(100);
    launch(queue, NULL, NULL);
    usleep(50000);
    CHECK(clFinish(queue));
    clweave_stop();
    steps(5);
    clweave_start();
    steps(100);
}

static void unfinished(void)
{
    clweave_start();
    for (int i = 0; i < 20; i++)
        launch(queue, NULL, NULL);
    clweave_stop();
    _exit(0);
}

/* Only at the end does the host get ahead of the device, and by far. */
static void last_burst(void)
{
    clweave_start();
    launch(queue, NULL, NULL);
    CHECK(clFlush(queue));
    usleep(300000);
    for (int i = 0; i < 200; i++)
        launch(queue, NULL, NULL);
    clweave_stop();
    _exit(0);
}

/* A queue's second command waits for work from before the window. */
static void old_event(void)
{
    cl_event last = NULL;
    for (int i = 0; i < 12; i++)
        launch(other, NULL, i == 11 ? &last : NULL);
    CHECK(clFlush(other));
    clweave_start();
    steps(1);
    launch(queue, last, NULL);
    CHECK(clFinish(queue));
}

/* Each clone outlives the one that it was made from. */
static void clones(void)
{
    for (int i = 0; i < 1000; i++) {
        cl_kernel clone = clCloneKernel(kernel, NULL);
        RELEASE(kernel);
        kernel = clone;
    }
    clweave_start();
    steps(1);
}

static volatile sig_atomic_t was_signalled;

static void start_on(int signal)
{
    clweave_start();
    was_signalled = signal;
}

/* The signal comes in a wait, if the kernel is slow. */
static void signalled(void)
{
    clweave_stop();
    signal(SIGALRM, start_on);
    ualarm(50000, 0);
    while (!was_signalled)
        steps(1);
    read_first(queue, whole, NULL);
}

/* A short run that ends as the word says. */
static void worker(char **argv)
{
    steps(1);
    if (!strcmp(argv[2], "exec"))
        execl(argv[0], argv[0], "for", "800", NULL);
    if (!strcmp(argv[2], "kill"))
        raise(SIGKILL);
    exit(3);
}

int main(int argc, char **argv)
{
    /* The child does all the same, and its parent waits. */
    if (getenv("IN_CHILD")) {
        first_device();
        if (fork())
            return wait(NULL) < 0;
    }
    cl_buffer_region part = {BYTES / 2, BYTES / 2};
    context = new_context();
    queue = new_queue(context, 0), other = new_queue(context, 0);
    whole = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, (cl_int[COUNT]){0}, NULL); /* whole */
    half = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL);
    kernel = build_add_one(context);
    CHECK(clSetKernelArg(kernel, 0, sizeof half, &half));
    clweave_name_queue(queue, "compute");
    clweave_name_memory(whole, "grid");
    if (has_mode(argc, argv, "windows"))
        windows();
    if (has_mode(argc, argv, "edges"))
        edges();
    if (has_mode(argc, argv, "faults"))
        faults();
    if (has_mode(argc, argv, "driven"))
        driven();
    if (has_mode(argc, argv, "for"))
        go_on((void *)atol(argv[2]));
    if (has_mode(argc, argv, "long"))
        long_run(argv[2]);
    if (has_mode(argc, argv, "backlog"))
        backlog();
    if (has_mode(argc, argv, "deep-backlog"))
        deep_backlog();
    if (has_mode(argc, argv, "unawaited"))
        unawaited();
    if (has_mode(argc, argv, "astride"))
        astride();
    if (has_mode(argc, argv, "old-event"))
        old_event();
    if (has_mode(argc, argv, "unfinished"))
        unfinished();
    if (has_mode(argc, argv, "last-burst"))
        last_burst();
    if (has_mode(argc, argv, "clones"))
        clones();
    if (has_mode(argc, argv, "signalled"))
        signalled();
    if (has_mode(argc, argv, "worker"))
        worker(argv);
    if (has_mode(argc, argv, "threads"))
        threads();
    if (has_mode(argc, argv, "blocks"))
        blocks(argv[2]);
    RELEASE(kernel), RELEASE(half), RELEASE(whole), RELEASE(queue), RELEASE(other), RELEASE(context);
}
