/* Each frame is read into a fresh malloc, so the read pays for a fault on every page.
 * Advice: reuse-host-memory. Mode `kept` keeps every frame, and so has no array to reuse. */
#include "slow.h"

enum { SIZE = 64 << 20 };

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended"), kept = has_mode(argc, argv, "kept");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_add_one(context);
    cl_int *reused = memset(malloc(SIZE), 1, SIZE);
    cl_mem picture = sized_buffer(context, CL_MEM_COPY_HOST_PTR, SIZE, reused);
    enqueue_kernel(queue, kernel, picture, NULL, NULL);
    long sum = read_first(queue, picture, NULL);
    double began = now_ms();
    for (int frame = 0; frame < (kept ? 5 : 20); frame++) {
        cl_int *pixels = mended ? reused : malloc(SIZE);
        enqueue_kernel(queue, kernel, picture, NULL, NULL);
        CHECK(clEnqueueReadBuffer(queue, picture, CL_TRUE, 0, SIZE, pixels, 0, NULL, NULL));
        sum += pixels[0];
        if (!mended && !kept)
            free(pixels);
    }
    print_loop(now_ms() - began);
    printf("sum %ld\n", sum);
}
