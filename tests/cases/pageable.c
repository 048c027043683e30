/* A double-buffered pipeline, ordered by events alone, whose host arrays come from malloc. On a
 * device with memory of its own, the advice is pin-memory. */
#include "slow.h"

enum { SIZE = 32 << 20, FRAMES = 40 };

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_context context = new_context();
    cl_command_queue up = new_queue(context, 0), run = new_queue(context, 0);
    cl_command_queue down = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void stir(global uint *v) { uint x = v[get_global_id(0)];"
        "  for (int i = 0; i < 400; i++) x = x * x + i; v[get_global_id(0)] = x; }", "stir", NULL);
    cl_mem device[2];
    void *host[4];
    cl_event read[2] = {0}, written, mixed;
    size_t items = SIZE / 4;
    for (int i = 0; i < 4; i++)
        host[i] = memset(mended ? pinned(context, up, SIZE) : malloc(SIZE), i + 1, SIZE);
    for (int i = 0; i < 2; i++)
        device[i] = sized_buffer(context, 0, SIZE, NULL);
    double began = now_ms();
    for (int frame = 0; frame < FRAMES; frame++) {
        int s = frame % 2;
        CHECK(clEnqueueWriteBuffer(up, device[s], CL_FALSE, 0, SIZE, host[s], frame > 1,
                                   frame > 1 ? &read[s] : NULL, &written));
        CHECK(clFlush(up));
        if (frame > 1)
            RELEASE(read[s]);
        CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &device[s]));
        CHECK(clEnqueueNDRangeKernel(run, kernel, 1, NULL, &items, NULL, 1, &written, &mixed));
        CHECK(clFlush(run));
        CHECK(clEnqueueReadBuffer(down, device[s], CL_FALSE, 0, SIZE, host[2 + s], 1, &mixed,
                                  &read[s]));
        CHECK(clFlush(down));
        RELEASE(written), RELEASE(mixed);
    }
    CHECK(clFinish(down));
    print_loop(now_ms() - began);
}
