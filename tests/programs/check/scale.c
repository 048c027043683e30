/* Shapes that make a naive race search quadratic, with about as many commands as the second
 * argument says. Only `racing` and `racing_queues` have races. */
#include "scenes.h"

static size_t n;
static cl_mem tiles;

static void fill_tile(cl_command_queue queue, size_t tile, cl_event *done)
{
    CHECK(clEnqueueFillBuffer(queue, tiles, host, 4, 4 * tile, 4, 0, NULL, done));
}

static void copy_tile(cl_command_queue queue, size_t tile)
{
    CHECK(clEnqueueCopyBuffer(queue, tiles, tiles, 4 * tile, 4 * (n + tile), 4, 0, NULL, NULL));
}

static void hand_over(cl_command_queue from, cl_command_queue to)
{
    cl_event done;
    CHECK(clEnqueueMarkerWithWaitList(from, 0, NULL, &done));
    CHECK(clFlush(from));
    CHECK(clEnqueueBarrierWithWaitList(to, 1, &done, NULL));
    RELEASE(done);
}

/* Two queues pass one buffer to and fro by events; the host waits only at the end. */
static void ping_pong(void)
{
    for (size_t i = 0; i < n / 3; i++) {
        enqueue_fill(i % 2 ? q1 : q0, buffer, 1, NULL, NULL);
        hand_over(i % 2 ? q1 : q0, i % 2 ? q0 : q1);
    }
    finish();
}

/* Each new tile is followed by a kernel that reads all the tiles. */
static void growing_table(void)
{
    cl_kernel kernel = named_kernel("scan", "global const int *v");
    for (size_t i = 0; i < n / 6; i++) {
        fill_tile(q0, i, NULL);
        hand_over(q0, q1);
        enqueue_kernel(q1, kernel, tiles, NULL, NULL);
        hand_over(q1, q0);
    }
    finish();
    RELEASE(kernel);
}

/* Unordered writes, one marker, and then a reader for each, ever further from it. */
static void far_readers(void)
{
    cl_command_queue loose = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < n / 2; i++)
        fill_tile(loose, i, NULL);
    hand_over(loose, q1);
    for (size_t i = 0; i < n / 2; i++)
        copy_tile(q1, i);
    finish();
    RELEASE(loose);
}

/* An out-of-order queue that never has a barrier, and many waits for it. */
static void many_finishes(void)
{
    cl_command_queue loose = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < n; i++) {
        fill_tile(loose, i % 4, NULL);
        if (i % 4 == 3)
            CHECK(clFinish(loose));
    }
    CHECK(clFinish(loose));
    RELEASE(loose);
}

/* A queue for each tile, one wait list of them all, and a write over all the tiles. */
static void wide(void)
{
    cl_event *events = calloc(n, sizeof *events);
    for (size_t i = 0; i < n; i++) {
        cl_command_queue queue = new_queue(context, 0);
        fill_tile(queue, i, &events[i]);
        RELEASE(queue);
    }
    CHECK(clEnqueueBarrierWithWaitList(q0, n, events, NULL));
    enqueue_fill(q0, buffer, 1, NULL, NULL);
    CHECK(clEnqueueFillBuffer(q0, tiles, host, 4, 0, 4 * n, 0, NULL, NULL));
    finish();
    for (size_t i = 0; i < n; i++)
        RELEASE(events[i]);
    free(events);
}

/* A chain through as many queues, each of which reads what the first wrote. */
static void relay(void)
{
    cl_command_queue last = new_queue(context, 0);
    fill_tile(last, 0, NULL);
    for (size_t i = 0; i < n / 3; i++) {
        cl_command_queue next = new_queue(context, 0);
        hand_over(last, next);
        READ(next, tiles, 0, 4);
        RELEASE(last);
        last = next;
    }
    CHECK(clFinish(last));
    RELEASE(last);
}

static void racing(void)
{
    cl_command_queue loose = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (size_t i = 0; i < n; i++)
        fill_tile(loose, 0, NULL);
    CHECK(clFinish(loose));
    RELEASE(loose);
}

static void racing_queues(void)
{
    for (size_t i = 0; i < n; i++)
        fill_tile(i % 2 ? q1 : q0, 0, NULL);
    finish();
}

static void (*shape)(void);

static void with_tiles(void)
{
    tiles = clCreateBuffer(context, CL_MEM_READ_WRITE, 8 * n, NULL, &err);
    CHECK(err);
    shape();
    RELEASE(tiles);
}

int main(int argc, char **argv)
{
    struct scene shapes[] = {
        SCENE(ping_pong), SCENE(growing_table), SCENE(far_readers), SCENE(many_finishes),
        SCENE(wide), SCENE(relay), SCENE(racing), SCENE(racing_queues), {0}};
    CHECK(argc != 3);
    n = strtoul(argv[2], NULL, 10);
    for (struct scene *scene = shapes; scene->name; scene++) {
        if (has_mode(argc, argv, scene->name))
            shape = scene->run;
        scene->run = with_tiles;
    }
    return play(argc, argv, shapes);
}
