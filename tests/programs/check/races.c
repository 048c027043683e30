/* Races, and their nearest sound relatives. */
#include "scenes.h"
#include <pthread.h>
#include <semaphore.h>

static void repeated(void)
{
    for (int round = 0; round < 100; round++) {
        WRITE(q0, buffer, 0, 64); /* @repeated-write */
        READ(q1, buffer, 32, 64); /* @repeated-read */
        finish();
    }
}

static void disjoint(void)
{
    WRITE(q0, buffer, 0, 64);
    WRITE(q1, buffer, 64, 64);
    READ(q0, buffer, 128, 64);
    CHECK(clEnqueueReadBuffer(q1, buffer, CL_FALSE, 128, 64, other_host + 16, 0, NULL, NULL));
    finish();
}

static void sub_buffers(void)
{
    cl_mem low = part_of(buffer, 0, 512), high = part_of(buffer, 512, 512);
    WRITE(q0, low, 0, 512);
    WRITE(q0, high, 0, 512);
    READ(q1, buffer, 600, 8);
    finish();
    RELEASE(low);
    RELEASE(high);
}

static void column(cl_command_queue queue, size_t x, size_t y)
{
    CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, XYZ(x, y, 0), XYZ(0, 0, 0),
                                   XYZ(16, 8, 1), 64, 0, 0, 0, host, 0, NULL, NULL));
}

static void rectangles(void)
{
    column(q0, 0, 0);
    column(q1, 16, 0);
    finish();
    column(q0, 0, 0);
    column(q1, 15, 7);
    finish();
}

static void images(void)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, &err);
    CHECK(err);
    for (size_t x = 8; x >= 7; x--) {
        CHECK(clEnqueueWriteImage(q0, image, CL_FALSE, XYZ(0, 0, 0), XYZ(8, 16, 1), 0, 0, host, 0,
                                  NULL, NULL));
        CHECK(clEnqueueReadImage(q1, image, CL_FALSE, XYZ(x, 0, 0), XYZ(8, 16, 1), 0, 0, other_host,
                                 0, NULL, NULL));
        finish();
    }
    RELEASE(image);
}

static void *map(cl_map_flags flags, size_t offset)
{
    void *at = clEnqueueMapBuffer(q0, buffer, CL_TRUE, flags, offset, 64, 0, NULL, NULL, &err);
    CHECK(err);
    return at;
}

static void unmap(void *at)
{
    CHECK(clEnqueueUnmapMemObject(q0, buffer, at, 0, NULL, NULL));
}

static void still_mapped(void)
{
    void *at = map(CL_MAP_WRITE, 0);
    READ(q0, buffer, 0, 64);
    unmap(at);
    finish();
}

static void unmap_not_awaited(void)
{
    unmap(map(CL_MAP_WRITE, 0));
    READ(q1, buffer, 0, 64);
    finish();
}

static void sound_maps(void)
{
    void *reading = map(CL_MAP_READ, 0), *writing = map(CL_MAP_WRITE, 64);
    unmap(writing);
    READ(q0, buffer, 0, 128);
    unmap(reading);
    WRITE(q0, buffer, 0, 128);
    CHECK(clFinish(q0));
    READ(q1, buffer, 0, 128);
    finish();
}

static void beside_a_map(void)
{
    void *at = map(CL_MAP_WRITE, 0);
    WRITE(q0, buffer, 512, 512);
    unmap(at);
    at = map(CL_MAP_READ, 0);
    READ(q0, buffer, 512, 512);
    WRITE(q0, buffer, 512, 512);
    unmap(at);
    WRITE(q0, buffer, 512, 512);
    finish();
    READ(q1, buffer, 512, 512);
    unmap(map(CL_MAP_WRITE, 0));
    finish();
}

static void beside_a_mapped_sub_buffer(void)
{
    cl_mem low = part_of(buffer, 0, 512), high = part_of(buffer, 512, 512);
    void *at = clEnqueueMapBuffer(q0, low, CL_TRUE, CL_MAP_WRITE, 0, 512, 0, NULL, NULL, &err);
    CHECK(err);
    WRITE(q0, high, 0, 512);
    WRITE(q0, buffer, 512, 512);
    CHECK(clEnqueueUnmapMemObject(q0, low, at, 0, NULL, NULL));
    finish();
    RELEASE(low);
    RELEASE(high);
}

static void shared_memory(void)
{
    char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    CHECK(!shared);
    CHECK(clEnqueueSVMMemFill(q0, shared, host, 4, 512, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(q1, CL_FALSE, other_host, shared + 512, 64, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(q1, CL_FALSE, other_host, shared + 500, 64, 0, NULL, NULL));
    finish();
    clSVMFree(context, shared);
}

static void launch_twice(const char *parameter, cl_mem on_q0, cl_mem on_q1)
{
    cl_kernel kernel = named_kernel("touch", parameter);
    enqueue_kernel(q0, kernel, on_q0, NULL, NULL);
    enqueue_kernel(q1, kernel, on_q1, NULL, NULL);
    finish();
    RELEASE(kernel);
}

static void two_kernels(void)
{
    launch_twice("global int *v", buffer, buffer);
}

static void sound_kernels(void)
{
    cl_mem low = part_of(buffer, 0, 512), high = part_of(buffer, 512, 512);
    cl_mem fixed = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, host, &err);
    launch_twice("global const int *v", buffer, buffer);
    launch_twice("constant int *v", buffer, buffer);
    launch_twice("global int *v", fixed, fixed);
    launch_twice("global int *v", low, high);
    RELEASE(low);
    RELEASE(high);
    RELEASE(fixed);
}

static void launch_on(cl_mem argument)
{
    cl_kernel kernel = build_add_one(context);
    enqueue_kernel(q1, kernel, argument, NULL, NULL);
    finish();
    RELEASE(kernel);
}

static void partial_write(void)
{
    WRITE(q0, buffer, 0, 64);
    launch_on(buffer);
}

static void read_under_kernel(void)
{
    READ(q0, buffer, 0, BYTES);
    launch_on(buffer);
}

static void read_of_output(void)
{
    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, BYTES, NULL, &err);
    READ(q0, output, 0, BYTES);
    launch_on(output);
    RELEASE(output);
}

static cl_event flushed_fill(void)
{
    cl_event filled;
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    CHECK(clFlush(q0));
    return filled;
}

static void polled(void)
{
    cl_event filled = flushed_fill();
    while (event_status(filled) != CL_COMPLETE)
        usleep(1000);
    read_first(q1, buffer, NULL);
    RELEASE(filled);
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *done)
{
    (void)event, (void)status;
    sem_post(done);
}

static void called_back(void)
{
    static sem_t done;
    CHECK(sem_init(&done, 0, 0));
    cl_event filled = flushed_fill();
    CHECK(clSetEventCallback(filled, CL_COMPLETE, post, &done));
    CHECK(sem_wait(&done));
    read_first(q1, buffer, NULL);
    RELEASE(filled);
}

static void *upload(void *wait)
{
    WRITE(q0, buffer, 0, BYTES);
    CHECK(wait ? clFinish(q0) : clFlush(q0));
    return NULL;
}

static void read_after_thread(void *wait)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, upload, wait));
    CHECK(pthread_join(thread, NULL));
    read_first(q1, buffer, NULL);
    finish();
}

static void joined(void)
{
    read_after_thread("wait");
}

static void joined_without_wait(void)
{
    read_after_thread(NULL);
}

static void outside_event(void)
{
    cl_int (*work)(cl_command_queue, cl_uint, const cl_event *, cl_event *) =
        extension("clEnqueueWorkTEST");
    cl_event worked;
    WRITE(q0, buffer, 0, BYTES);
    CHECK(work(q0, 0, NULL, &worked));
    CHECK(clFlush(q0));
    read_first(q1, buffer, worked);
    finish();
}

int main(int argc, char **argv)
{
    return play(argc, argv, (struct scene[]){
        SCENE(repeated), SCENE(disjoint), SCENE(sub_buffers), SCENE(rectangles), SCENE(images),
        SCENE(still_mapped), SCENE(unmap_not_awaited), SCENE(sound_maps), SCENE(shared_memory),
        SCENE(two_kernels), SCENE(sound_kernels), SCENE(partial_write), SCENE(read_under_kernel),
        SCENE(read_of_output), SCENE(polled), SCENE(called_back), SCENE(joined),
        SCENE(beside_a_map), SCENE(beside_a_mapped_sub_buffer),
        SCENE(joined_without_wait), SCENE(outside_event), {0}});
}
