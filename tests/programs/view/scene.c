/* One of everything that a timeline shows. Three frames each write on q0, run add_one on q1 after
 * that, and read the result there. Then two fills on the out-of-order q2 wait for a user event,
 * and a marker with a callback waits for both. An argument renames q0.
 * Truth: 3 queues, 12 commands, 3 cross-queue edges, 3 ranges, 1 callback. No finding. */
#include "../../../include/clweave.h"
#include "case.h"
#include <semaphore.h>

static void CL_CALLBACK post(cl_event event, cl_int status, void *called)
{
    (void)event, (void)status;
    sem_post(called);
}

static void run_frames(cl_context context, cl_command_queue upload, cl_command_queue compute)
{
    static cl_int values[COUNT];
    cl_kernel kernel = build_add_one(context);
    cl_mem pixels = new_buffer(context);
    clweave_name_memory(pixels, "pixels");
    for (int frame = 0; frame < 3; frame++) {
        cl_event written;
        clweave_range_begin("frame");
        CHECK(clEnqueueWriteBuffer(upload, pixels, CL_FALSE, 0, BYTES, values, 0, NULL, &written));
        CHECK(clFlush(upload));
        enqueue_kernel(compute, kernel, pixels, written, NULL);
        read_first(compute, pixels, NULL);
        RELEASE(written);
        clweave_range_end();
    }
    RELEASE(pixels);
    RELEASE(kernel);
}

static void run_gated_fills(cl_context context, cl_command_queue loose)
{
    sem_t called;
    sem_init(&called, 0, 0);
    cl_mem left = new_buffer(context), right = new_buffer(context);
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(loose, left, 1, gate, NULL);
    enqueue_fill(loose, right, 2, gate, NULL);
    CHECK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &filled));
    CHECK(clSetEventCallback(filled, CL_COMPLETE, post, &called));
    CHECK(clFlush(loose));
    usleep(20 * 1000);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(sem_wait(&called));
    CHECK(clFinish(loose));
    RELEASE(filled);
    RELEASE(gate);
    RELEASE(left);
    RELEASE(right);
}

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue upload = new_queue(context, 0), compute = new_queue(context, 0);
    cl_command_queue loose = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    clweave_name_queue(upload, argc > 1 ? argv[1] : "upload");
    run_frames(context, upload, compute);
    run_gated_fills(context, loose);
    RELEASE(upload);
    RELEASE(compute);
    RELEASE(loose);
    RELEASE(context);
    return 0;
}
