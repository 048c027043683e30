/* A little of most things that a trace can hold; the fixtures are recordings of it.
 * Truth: 1 context, 2 queues, 9 commands, 2 cross-queue edges, 1 callback, 1 failed call. */
#include "case.h"
#include <pthread.h>

static cl_command_queue first, second;
static cl_event gate;
static _Atomic int called;

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status, (void)data;
    called = 1;
}

static void *open_gate(void *unused)
{
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    return unused;
}

int main(void)
{
    cl_int err, values[COUNT] = {0};
    cl_context context = new_context();
    first = new_queue(context, 0);
    second = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_kernel kernel = build_add_one(context);
    cl_mem buffer = new_buffer(context);
    cl_mem half = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){BYTES / 2, BYTES / 2}, &err);
    CHECK(err);
    cl_image_desc square = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &square, NULL, &err);
    CHECK(err);
    gate = new_user_event(context);

    cl_event wrote, ran, copied;
    CHECK(clEnqueueWriteBuffer(first, buffer, CL_FALSE, 0, BYTES, values, 1, &gate, &wrote));
    CHECK(clFlush(first));
    enqueue_kernel(second, kernel, buffer, wrote, &ran);
    CHECK(clSetEventCallback(ran, CL_COMPLETE, on_complete, NULL));
    CHECK(clEnqueueBarrierWithWaitList(second, 0, NULL, NULL));
    CHECK(clEnqueueCopyBufferToImage(second, buffer, image, 16, (size_t[]){1, 2, 0}, (size_t[]){4, 3, 1}, 0, NULL, &copied));
    CHECK(clFlush(second));
    pthread_t opener;
    CHECK(pthread_create(&opener, NULL, open_gate, NULL));
    CHECK(pthread_join(opener, NULL));

    CHECK(clEnqueueMarkerWithWaitList(first, 1, &copied, NULL));
    void *mapped = clEnqueueMapBuffer(first, half, CL_TRUE, CL_MAP_READ, 64, 128, 0, NULL, NULL, &err);
    CHECK(err);
    CHECK(clEnqueueUnmapMemObject(first, half, mapped, 0, NULL, NULL));
    CHECK(clEnqueueReadBufferRect(first, buffer, CL_TRUE, (size_t[]){8, 1, 0}, (size_t[]){0, 0, 0},
                                  (size_t[]){16, 4, 1}, 64, 0, 0, 0, values, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(first, half, CL_TRUE, 4, BYTES, values, 0, NULL, NULL) == CL_SUCCESS);
    printf("%d\n", read_first(first, buffer, NULL));
    CHECK(event_status(copied));
    while (!called)
        usleep(1000);

    RELEASE(wrote);
    RELEASE(ran);
    RELEASE(copied);
    RELEASE(gate);
    RELEASE(image);
    RELEASE(half);
    RELEASE(buffer);
    RELEASE(kernel);
    RELEASE(first);
    RELEASE(second);
    RELEASE(context);
    return 0;
}
