/* Changes the host memory under non-blocking writes: first too early, then soundly. */
#include "../check/scenes.h"
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

enum { LARGE = 1 << 20 };

static sem_t told;

static void refill(void *memory, size_t size)
{
    static int value;
    memset(memory, ++value, size);
}

static cl_event write_from(const void *source, cl_event after)
{
    cl_event wrote;
    CHECK(clEnqueueWriteBuffer(q0, buffer, CL_FALSE, 0, BYTES, source, after != NULL,
                               after ? &after : NULL, &wrote));
    return wrote;
}

static cl_event marker_after(cl_command_queue queue, cl_event after)
{
    cl_event marked;
    CHECK(clEnqueueMarkerWithWaitList(queue, after != NULL, after ? &after : NULL, &marked));
    CHECK(clFlush(q0) || clFlush(queue));
    return marked;
}

static void poll_until_done(cl_event event)
{
    CHECK(clFlush(q0));
    while (event_status(event) != CL_COMPLETE)
        usleep(100);
}

static void CL_CALLBACK tell(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    sem_post(&told);
}

static void hear_of(cl_event event)
{
    CHECK(clSetEventCallback(event, CL_COMPLETE, tell, NULL) || clFlush(q0) || sem_wait(&told));
}

static void open_gate(cl_event gate)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    finish();
}

/* The driver is scripted to take its time over the fill. */
static void behind_slow_work(int waits)
{
    enqueue_fill(q0, buffer, 0, NULL, NULL);
    host[0] = 1;
    cl_event wrote = write_from(host, NULL);
    if (waits)
        CHECK(clWaitForEvents(1, &wrote));
    host[0] = 2;
    printf("holds %d, meant to be 1\n", read_first(q0, buffer, NULL));
}

static void refilled(void) { behind_slow_work(0); }
static void refilled_after_wait(void) { behind_slow_work(1); }

static void after_a_sleep(void)
{
    write_from(host, NULL);
    CHECK(clFlush(q0));
    usleep(200000);
    refill(host, BYTES);
    finish();
}

static void before_a_poll(void)
{
    cl_event wrote = write_from(host, NULL);
    refill(host, BYTES);
    poll_until_done(wrote);
}

static void before_a_callback(void)
{
    cl_event wrote = write_from(host, NULL);
    refill(host, BYTES);
    hear_of(wrote);
}

static void before_a_read_into_it(void)
{
    write_from(host, NULL);
    refill(host, BYTES);
    CHECK(clEnqueueReadBuffer(q0, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    finish();
}

static void after_waits_elsewhere(void)
{
    cl_event wrote = write_from(host, NULL);
    for (int round = 0; round < 20; round++)
        CHECK(clFinish(q1));
    refill(host, BYTES);
    CHECK(clWaitForEvents(1, &wrote));
}

static void in_a_loop(void)
{
    for (int round = 0; round <= 2000; round++) {
        refill(host, BYTES);
        WRITE(q0, buffer, 0, BYTES);
    }
    finish();
}

static char *map_memory(void)
{
    return mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The write is done by then, or the driver would crash. */
static void unmapped(void)
{
    char *memory = map_memory();
    write_from(memory, NULL);
    CHECK(clFlush(q0));
    usleep(200000);
    CHECK(munmap(memory, LARGE));
    finish();
}

static void change_large(size_t from, size_t size)
{
    char *memory = map_memory();
    cl_mem large = clCreateBuffer(context, 0, LARGE, NULL, &err);
    CHECK(clEnqueueWriteBuffer(q0, large, CL_FALSE, 0, LARGE, memory, 0, NULL, NULL));
    refill(memory + from, size);
    finish();
}

static void all_but_the_ends(void) { change_large(4096, LARGE - 8192); }
static void one_byte(void) { change_large(4096, 1); }

/* Eight rows of 16 bytes, 64 apart, from byte 8 of the second row on. */
static void change_rectangle(int column)
{
    CHECK(clEnqueueWriteBufferRect(q0, buffer, CL_FALSE, XYZ(0, 0, 0), XYZ(8, 1, 0), XYZ(16, 8, 1),
                                   0, 0, 64, 0, host, 0, NULL, NULL));
    for (int row = 0; row < BYTES / 64; row++)
        refill((char *)host + row * 64 + column, 8);
    finish();
}

static void rectangle(void) { change_rectangle(16); }

static void image(void)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem picture = clCreateImage(context, 0, &format, &shape, NULL, &err);
    CHECK(clEnqueueWriteImage(q0, picture, CL_FALSE, XYZ(0, 0, 0), XYZ(16, 16, 1), 0, 0, host, 0,
                              NULL, NULL));
    refill(host, BYTES);
    finish();
}

static void *wait_elsewhere(void *event)
{
    CHECK(clWaitForEvents(1, (cl_event *)&event));
    return NULL;
}

static void on_thread(cl_event event)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_elsewhere, event) || pthread_join(thread, NULL));
}

static void wait_for(cl_event event) { wait_elsewhere(event); }

/* Each way to learn of an event, for the write's own, a later one's, and one on another queue. */
static void learnt(void)
{
    void (*ways[])(cl_event) = {wait_for, poll_until_done, hear_of, on_thread};
    for (int way = 0; way < 4; way++)
        for (int whose = 0; whose < 3; whose++) {
            cl_event event = write_from(host, NULL);
            ways[way](whose == 0 ? event : whose == 1 ? marker_after(q0, NULL) : marker_after(q1, event));
            refill(host, BYTES);
            finish();
        }
    char *memory = map_memory();
    hear_of(write_from(memory, NULL));
    CHECK(munmap(memory, LARGE));
    finish();
    change_rectangle(24);
}

/* Lets the commands run, and gives the shim a look, before the program learns of anything. */
static void settle(cl_event gate)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) || clFlush(q0) || clFlush(q1));
    usleep(100000);
    finish();
}

static cl_event gated_fill(cl_mem memory)
{
    static cl_int value = 1000;
    cl_event gate = new_user_event(context);
    enqueue_fill(q0, memory, ++value, gate, NULL);
    return gate;
}

static void filled_by_commands(void)
{
    cl_mem other = new_buffer(context);
    /* A later read of a part of the source, and an earlier one. */
    cl_event gate = gated_fill(other);
    write_from(host, NULL);
    CHECK(clEnqueueReadBuffer(q0, other, CL_FALSE, 0, 8, host + 9, 0, NULL, NULL));
    settle(gate);
    gate = gated_fill(other);
    CHECK(clEnqueueReadBuffer(q0, other, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    write_from(host, NULL);
    settle(gate);

    /* Only the last row of a rectangle reaches the source. */
    cl_int *memory = (cl_int *)map_memory();
    gate = gated_fill(other);
    write_from(memory + 4096, NULL);
    CHECK(clEnqueueReadBufferRect(q0, other, CL_FALSE, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(4, 2, 1), 0,
                                  0, 4096 * sizeof(cl_int), 0, memory, 0, NULL, NULL));
    settle(gate);

    /* The source is a mapping that is not there yet. */
    gate = gated_fill(other);
    void *mapped = clEnqueueMapBuffer(q0, other, CL_FALSE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, &err);
    write_from(mapped, NULL);
    CHECK(clEnqueueUnmapMemObject(q0, other, mapped, 0, NULL, NULL));
    settle(gate);

    /* A kernel writes it, as a buffer's own memory and as shared memory. */
    cl_kernel add_one = build_add_one(context);
    cl_mem over_it = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, memory, &err);
    gate = gated_fill(other);
    write_from(memory, NULL);
    enqueue_kernel(q0, add_one, over_it, NULL, NULL);
    settle(gate);
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    gate = gated_fill(other);
    CHECK(clSetKernelArgSVMPointer(add_one, 0, shared));
    CHECK(clEnqueueNDRangeKernel(q0, add_one, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL));
    write_from(shared, NULL);
    settle(gate);
}

static void CL_CALLBACK tell_of_memory(cl_mem memory, void *unused)
{
    (void)memory, (void)unused;
    sem_post(&told);
}

static void told_by_a_destructor(void)
{
    cl_mem brief = new_buffer(context);
    CHECK(clSetMemObjectDestructorCallback(brief, tell_of_memory, NULL));
    WRITE(q0, brief, 0, BYTES);
    CHECK(clFlush(q0) || clReleaseMemObject(brief) || sem_wait(&told));
    refill(host, BYTES);
    finish();
}

/* Ten writes that are held back, and changed. */
static void held_back(void)
{
    cl_event gate = new_user_event(context);
    for (int round = 0; round < 10; round++) {
        CHECK(clEnqueueWriteBuffer(q0, buffer, CL_FALSE, 0, BYTES, host, 1, &gate, NULL));
        refill(host, BYTES);
    }
    open_gate(gate);
}

int main(int argc, char **argv)
{
    alarm(60);
    CHECK(sem_init(&told, 0, 0));
    return play(argc, argv, (struct scene[]){
        SCENE(refilled), SCENE(refilled_after_wait), SCENE(after_a_sleep), SCENE(before_a_poll),
        SCENE(before_a_callback), SCENE(before_a_read_into_it), SCENE(after_waits_elsewhere),
        SCENE(in_a_loop), SCENE(unmapped), SCENE(all_but_the_ends), SCENE(one_byte),
        SCENE(rectangle), SCENE(image), SCENE(learnt), SCENE(filled_by_commands),
        SCENE(told_by_a_destructor), SCENE(held_back), {0}});
}
