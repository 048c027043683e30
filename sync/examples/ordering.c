/* Checks the library's ordering on every platform. ordering.rs does the same from Rust.
 *
 * Each case writes a new number behind a user event that another thread sets a little later, so
 * whatever is not ordered after the write runs too early and is caught.
 * With the argument "out-of-order" the queues are out of order. */
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 110
#include <clweave_sync.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPECT(condition)                                                                        \
    if (!(condition))                                                                            \
    fprintf(stderr, "case %d: not so: %s\n%s\n", number, #condition, clweave_last_error()), exit(1)
#define CHECK(call) EXPECT((call) == CL_SUCCESS)

static cl_context context;
static cl_command_queue queue, other;
static cl_mem buffer;
static bool out_of_order;
static cl_int number;
static pthread_t opener;

static void *open_gate(void *gate)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return gate;
}

static cl_event late_write(cl_command_queue writer)
{
    cl_event gate = clCreateUserEvent(context, NULL), write;
    number++;
    CHECK(clEnqueueWriteBuffer(writer, buffer, CL_FALSE, 0, 4, &number, 1, &gate, &write));
    CHECK(pthread_create(&opener, NULL, open_gate, gate));
    return write;
}

static void expect_done(cl_event event)
{
    cl_int status;
    /* rusticl may publish a later command's status first. */
    CHECK(clWaitForEvents(1, &event));
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    EXPECT(status == CL_COMPLETE);
}

static void expect_written(cl_uint count, const cl_event *after)
{
    cl_int read = 0;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &read, count, after, NULL));
    EXPECT(read == number);
}

static void end_case(cl_event write)
{
    void *gate;
    CHECK(clWaitForEvents(1, &write));
    CHECK(pthread_join(opener, &gate));
    CHECK(clReleaseEvent(gate));
    CHECK(clReleaseEvent(write));
}

static void try_point(bool barrier, bool listed, bool with_event)
{
    cl_event event = NULL, write = late_write(listed ? other : queue);
    if (listed)
        CHECK(clFlush(other));
    CHECK((barrier ? clweave_barrier : clweave_marker)(queue, listed, listed ? &write : NULL,
                                                       with_event ? &event : NULL));
    bool holds_later_commands = barrier || !out_of_order;
    if (!holds_later_commands && !with_event)
        CHECK(clweave_marker(queue, 0, NULL, &event));
    expect_written(!holds_later_commands, holds_later_commands ? NULL : &event);
    if (event) {
        expect_done(event);
        CHECK(clReleaseEvent(event));
    }
    end_case(write);
}

static void try_wait_for(cl_command_queue producer)
{
    cl_event write = late_write(producer);
    CHECK(clweave_wait_for_queue(queue, producer));
    expect_written(0, NULL);
    end_case(write);
}

static void try_platform(cl_platform_id platform)
{
    cl_device_id device;
    cl_command_queue_properties flags = out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    EXPECT(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    EXPECT(queue = clCreateCommandQueue(context, device, flags, NULL));
    EXPECT(other = clCreateCommandQueue(context, device, flags, NULL));
    EXPECT(buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL));
    number = 0;
    for (int bits = 0; bits < 8; bits++)
        try_point(bits & 4, bits & 2, bits & 1);
    try_wait_for(other);
    try_wait_for(queue);

    clweave_queue *handle;
    CHECK(clweave_queue_open(queue, CLWEAVE_FORM_AUTO, &handle));
    printf("%d cases passed (%s: %s)\n", number,
           clweave_queue_form(handle) == CLWEAVE_FORM_LEGACY ? "legacy" : "wait-list",
           clweave_queue_reason(handle));
    clweave_queue_close(handle);
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseCommandQueue(other));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
}

int main(int argc, char **argv)
{
    cl_platform_id platforms[16];
    cl_uint count;
    out_of_order = argc > 1 && strcmp(argv[1], "out-of-order") == 0;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint at = 0; at < count && at < 16; at++)
        try_platform(platforms[at]);
    return 0;
}
