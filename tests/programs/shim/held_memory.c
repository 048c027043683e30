/* Fills and releases buffers without ever waiting, and goes on only once the driver has freed each.
 * It keeps calling OpenCL meanwhile, as a busy program does. If one is never freed, the alarm ends it. */
#include "../check/scenes.h"
#include <semaphore.h>

static sem_t done;
static _Atomic int freed;

static void CL_CALLBACK count_freed(cl_mem memory, void *unused)
{
    (void)memory, (void)unused;
    freed++;
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *to_release)
{
    (void)event, (void)status;
    if (to_release)
        RELEASE((cl_mem)to_release);
    sem_post(&done);
}

static cl_mem watched_buffer(void)
{
    cl_mem memory = new_buffer(context);
    CHECK(clSetMemObjectDestructorCallback(memory, count_freed, NULL));
    return memory;
}

static void busy_until_freed(int count)
{
    cl_device_id device;
    while (freed < count) {
        CHECK(clGetCommandQueueInfo(q0, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
        usleep(100);
    }
}

static void with_callbacks(int releases_inside)
{
    for (int round = 1; round <= 5; round++) {
        cl_event filled;
        cl_mem memory = watched_buffer();
        enqueue_fill(q0, memory, round, NULL, &filled);
        CHECK(clSetEventCallback(filled, CL_COMPLETE, post, releases_inside ? memory : NULL));
        CHECK(clFlush(q0));
        CHECK(sem_wait(&done));
        RELEASE(filled);
        if (!releases_inside)
            RELEASE(memory);
        busy_until_freed(round);
    }
}

static void callback(void) { with_callbacks(0); }
static void released_in_callback(void) { with_callbacks(1); }

/* Released before its command has run, behind a marker, on a queue that is never flushed. */
static void released_early(void)
{
    for (int round = 1; round <= 5; round++) {
        cl_event gate = new_user_event(context);
        cl_mem memory = watched_buffer();
        CHECK(clEnqueueMarkerWithWaitList(q0, 1, &gate, NULL));
        enqueue_fill(q0, memory, round, NULL, NULL);
        RELEASE(memory);
        usleep(10000);
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        RELEASE(gate);
        busy_until_freed(round);
    }
}

/* Releases buffers, and stays busy, while a flushed command and an unflushed one cannot finish. */
static void unfinished(void)
{
    cl_event gate = new_user_event(context);
    cl_device_id device;
    enqueue_fill(q0, buffer, 1, gate, NULL);
    CHECK(clFlush(q0));
    enqueue_fill(q1, buffer, 1, gate, NULL);
    for (int round = 0; round < 2000; round++) {
        RELEASE(new_buffer(context));
        CHECK(clGetCommandQueueInfo(q0, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
        usleep(100);
    }
    _exit(0);
}

/* The driver is scripted to run out of memory at the second buffer. */
static void out_of_memory(void)
{
    cl_event filled;
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    CHECK(clSetEventCallback(filled, CL_COMPLETE, post, NULL));
    CHECK(sem_wait(&done));
    RELEASE(filled);
    RELEASE(new_buffer(context));
}

int main(int argc, char **argv)
{
    alarm(20);
    CHECK(sem_init(&done, 0, 0));
    return play(argc, argv, (struct scene[]){
        SCENE(callback), SCENE(released_in_callback), SCENE(released_early), SCENE(unfinished),
        SCENE(out_of_memory), {0}});
}
