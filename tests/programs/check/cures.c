/* Faults that give a wrong result on the test driver, where fills and kernels take long.
 * The first argument names the fault, and the second, if any, the cure to apply. Each prints 7
 * when it is right. */
#include "scenes.h"

static const char *cure;
#define CURE(name) (strcmp(cure, name) == 0)

static void hand_over(cl_command_queue producer, cl_command_queue consumer)
{
    cl_event filled;
    enqueue_fill(producer, buffer, 7, NULL, &filled);
    CHECK(CURE("finish") ? clFinish(producer) : clFlush(producer));
    if (CURE("barrier"))
        CHECK(clEnqueueBarrierWithWaitList(producer, 0, NULL, NULL));
    printf("%d", read_first(consumer, buffer, CURE("event") ? filled : NULL));
    CHECK(clFinish(producer));
    RELEASE(filled);
}

static void two_queues(void)
{
    hand_over(q0, q1);
}

static void out_of_order(void)
{
    cl_command_queue queue = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    hand_over(queue, queue);
    RELEASE(queue);
}

/* A clFinish between the two would wait for ever. */
static void gated(void)
{
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(q0, buffer, 7, gate, &filled);
    CHECK(clFlush(q0));
    CHECK(clEnqueueReadBuffer(q1, buffer, CL_FALSE, 0, BYTES, host, CURE("event"),
                              CURE("event") ? &filled : NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    finish();
    printf("%d", host[0]);
    RELEASE(gate), RELEASE(filled);
}

static void still_mapped(void)
{
    cl_kernel kernel = build_add_one(context);
    cl_event unmapped = NULL;
    cl_int *mapped = clEnqueueMapBuffer(q0, buffer, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, &err);
    if (CURE("unmap")) {
        mapped[0] = 6;
        CHECK(clEnqueueUnmapMemObject(q0, buffer, mapped, 0, NULL, &unmapped));
    }
    enqueue_kernel(q0, kernel, buffer, unmapped, NULL);
    CHECK(clFinish(q0));
    if (!unmapped) {
        mapped[0] = 6;
        CHECK(clEnqueueUnmapMemObject(q0, buffer, mapped, 0, NULL, &unmapped));
    }
    printf("%d", read_first(q0, buffer, NULL));
    RELEASE(unmapped), RELEASE(kernel);
}

/* The first of two reads is held up, and the host waits only for the second. */
static void last_event_only(void)
{
    cl_command_queue queue = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem second = new_buffer(context);
    cl_event filled = NULL;
    for (int round = 7; round < 9; round++) {
        cl_event earlier = filled, read[2];
        enqueue_fill(queue, buffer, round, earlier, &filled);
        if (earlier)
            RELEASE(earlier);
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 1, &filled, &read[0]));
        CHECK(clEnqueueReadBuffer(queue, second, CL_FALSE, 0, BYTES, other_host, 0, NULL, &read[1]));
        CHECK(CURE("both") ? clWaitForEvents(2, read) : clWaitForEvents(1, &read[1]));
        if (round == 7)
            printf("%d", host[0]);
        if (CURE("barrier"))
            CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        RELEASE(read[0]), RELEASE(read[1]);
    }
    CHECK(clFinish(queue));
    RELEASE(filled), RELEASE(second), RELEASE(queue);
}

/* The kernel does write the buffer, whatever its flags say. */
static void kernel_output(void)
{
    cl_kernel kernel = build_add_one(context);
    cl_event ran;
    host[0] = 6;
    cl_mem_flags flags = CL_MEM_COPY_HOST_PTR | (CURE("read-only") ? CL_MEM_READ_ONLY : 0);
    cl_mem out = clCreateBuffer(context, flags, BYTES, host, &err);
    enqueue_kernel(q0, kernel, out, NULL, &ran);
    CHECK(CURE("finish") ? clFinish(q0) : clFlush(q0));
    printf("%d", read_first(q1, out, CURE("event") ? ran : NULL));
    finish();
    RELEASE(ran), RELEASE(out), RELEASE(kernel);
}

static void unfinished(void)
{
    enqueue_fill(q0, buffer, 7, NULL, NULL);
    CHECK(clEnqueueReadBuffer(q0, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(CURE("finish") ? clFinish(q0) : clFlush(q0));
    printf("%d", host[0]);
}

/* On a lazy driver this one never ends. */
static void unflushed(void)
{
    cl_event filled;
    alarm(CURE("flush") ? 60 : 2);
    enqueue_fill(q0, buffer, 7, NULL, &filled);
    if (CURE("flush"))
        CHECK(clFlush(q0));
    printf("%d", read_first(q1, buffer, filled));
    RELEASE(filled);
}

int main(int argc, char **argv)
{
    cure = argv[argc - 1];
    return play(argc, argv, (struct scene[]){
        SCENE(two_queues), SCENE(out_of_order), SCENE(gated), SCENE(still_mapped),
        SCENE(last_event_only), SCENE(kernel_output), SCENE(unfinished), SCENE(unflushed), {0}});
}
