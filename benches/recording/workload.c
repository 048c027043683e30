/* The programs that the recording benchmark measures: workload KIND COUNT THREADS [floor]
 *
 *   cheap    COUNT clSetKernelArg calls on each thread
 *   launch   COUNT tiny kernels, with a clFinish after every BATCH
 *   step     the same, with six clSetKernelArg before each launch, which is OpenMM's ratio
 *   hop      COUNT times one of three queues waits for another, by marker and barrier
 *   mixed    COUNT commands: upload, kernel and download on three queues, joined by events
 *
 * With "floor" the program does what any timing tool must: it asks for profiling and for an
 * event on each command, and reads its four times after the wait.
 *
 * It prints the nanoseconds for each operation, its peak memory in KiB, the wall clock at its end
 * in nanoseconds, and the device's name. */
#include "case.h"
#include <pthread.h>
#include <time.h>

enum { BATCH = 96, QUEUES = 3, MOST_THREADS = 64 };

static cl_context context;
static cl_command_queue queues[QUEUES];
static cl_mem buffers[BATCH];
static cl_kernel kernel;
static int is_floor;
static long count;
static cl_event held[2 * BATCH];
static int held_count;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static cl_kernel build_tiny(void)
{
    return build_kernel(context, "kernel void tiny(global int *v, int k) { v[0] = k; }", "tiny", NULL);
}

static cl_event *floor_event(void) { return is_floor ? &held[held_count++] : NULL; }

static void finish(int queue_count)
{
    for (int q = 0; q < queue_count; q++)
        CHECK(clFinish(queues[q]));
    for (int e = 0; e < held_count; e++) {
        cl_ulong time;
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++)
            clGetEventProfilingInfo(held[e], name, sizeof time, &time, NULL);
        RELEASE(held[e]);
    }
    held_count = 0;
}

static void launch_after(long operations, int settings)
{
    size_t one = 1;
    for (long i = 1; i <= operations; i++) {
        for (cl_int s = 0; s < settings; s++)
            CHECK(s ? clSetKernelArg(kernel, 1, sizeof s, &s) : clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[i % BATCH]));
        CHECK(clEnqueueNDRangeKernel(queues[0], kernel, 1, NULL, &one, &one, 0, NULL, floor_event()));
        if (i % BATCH == 0 || i == operations)
            finish(1);
    }
}

static void launch(long operations) { launch_after(operations, 0); }

static void step(long operations) { launch_after(operations, 6); }

static void hop(long operations)
{
    for (long i = 1; i <= operations; i++) {
        cl_event marker;
        CHECK(clEnqueueMarkerWithWaitList(queues[i % QUEUES], 0, NULL, &marker));
        CHECK(clFlush(queues[i % QUEUES]));
        CHECK(clEnqueueBarrierWithWaitList(queues[(i + 1) % QUEUES], 1, &marker, floor_event()));
        if (is_floor)
            held[held_count++] = marker;
        else
            RELEASE(marker);
        if (i % BATCH == 0 || i == operations)
            finish(QUEUES);
    }
}

static void mixed(long commands)
{
    static cl_int input[BATCH], output[BATCH];
    size_t one = 1;
    for (long i = 0; i < commands / 3; i++) {
        int slot = i % BATCH;
        cl_event wrote, ran;
        CHECK(clEnqueueWriteBuffer(queues[0], buffers[slot], CL_FALSE, 0, 4, &input[slot], 0, NULL, &wrote));
        CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[slot]));
        CHECK(clEnqueueNDRangeKernel(queues[1], kernel, 1, NULL, &one, &one, 1, &wrote, &ran));
        CHECK(clEnqueueReadBuffer(queues[2], buffers[slot], CL_FALSE, 0, 4, &output[slot], 1, &ran, NULL));
        RELEASE(wrote);
        RELEASE(ran);
        if (slot == BATCH - 1)
            finish(QUEUES);
    }
    finish(QUEUES);
}

struct caller {
    pthread_t thread;
    cl_kernel kernel;
    double spent;
};

/* Timed by the thread's own clock, so that threads that share a core do not count each other. */
static void *call_cheaply(void *argument)
{
    struct caller *caller = argument;
    double start = now(CLOCK_THREAD_CPUTIME_ID);
    for (cl_int i = 0; i < count; i++)
        CHECK(clSetKernelArg(caller->kernel, 1, sizeof i, &i));
    caller->spent = now(CLOCK_THREAD_CPUTIME_ID) - start;
    return NULL;
}

static double cheap(int threads)
{
    static struct caller callers[MOST_THREADS];
    double spent = 0;
    CHECK(threads < 1 || threads > MOST_THREADS);
    for (int t = 0; t < threads; t++)
        callers[t].kernel = build_tiny();
    for (int t = 0; t < threads; t++)
        CHECK(pthread_create(&callers[t].thread, NULL, call_cheaply, &callers[t]));
    for (int t = 0; t < threads; t++) {
        CHECK(pthread_join(callers[t].thread, NULL));
        spent += callers[t].spent;
        RELEASE(callers[t].kernel);
    }
    return spent / threads;
}

static double timed(void (*work)(long))
{
    work(count < BATCH ? 0 : BATCH);
    double start = now(CLOCK_MONOTONIC);
    work(count);
    return now(CLOCK_MONOTONIC) - start;
}

static long peak_memory(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &peak);
    return peak;
}

int main(int argc, char **argv)
{
    CHECK(argc < 4);
    count = atol(argv[2]);
    is_floor = argc > 4;
    cl_int zero = 0;
    context = new_context();
    for (int q = 0; q < QUEUES; q++)
        queues[q] = new_queue(context, is_floor ? CL_QUEUE_PROFILING_ENABLE : 0);
    for (int b = 0; b < BATCH; b++)
        buffers[b] = new_buffer(context);
    kernel = build_tiny();
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]));
    CHECK(clSetKernelArg(kernel, 1, sizeof zero, &zero));

    double spent = has_mode(argc, argv, "cheap")    ? cheap(atoi(argv[3]))
                   : has_mode(argc, argv, "launch") ? timed(launch)
                   : has_mode(argc, argv, "step")   ? timed(step)
                   : has_mode(argc, argv, "hop")    ? timed(hop)
                                                    : timed(mixed);
    char name[256] = "";
    CHECK(clGetDeviceInfo(first_device(), CL_DEVICE_NAME, sizeof name, name, NULL));
    RELEASE(kernel);
    for (int b = 0; b < BATCH; b++)
        RELEASE(buffers[b]);
    for (int q = 0; q < QUEUES; q++)
        RELEASE(queues[q]);
    RELEASE(context);
    printf("measured %.2f %ld %.0f %s\n", spent / count, peak_memory(), now(CLOCK_REALTIME), name);
    return 0;
}
