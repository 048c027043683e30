/* Each frame is written through a CL_MAP_WRITE map, which first copies the old frame out. On a
 * device with memory of its own, the advice is invalidate-map. Mode `part` writes only half of
 * the map, and so needs that copy. */
#include "slow.h"

enum { SIZE = 4 << 20 };

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended"), part = has_mode(argc, argv, "part");
    cl_map_flags flags = mended ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_add_one(context);
    cl_mem picture = sized_buffer(context, 0, SIZE, NULL);
    double began = 0;
    for (int frame = 0; frame <= 100; frame++) {
        cl_int err;
        if (frame == 1)
            began = now_ms();
        void *pixels =
            clEnqueueMapBuffer(queue, picture, CL_TRUE, flags, 0, SIZE, 0, NULL, NULL, &err);
        CHECK(err);
        memset(pixels, frame * 2, part ? SIZE / 2 : SIZE);
        CHECK(clEnqueueUnmapMemObject(queue, picture, pixels, 0, NULL, NULL));
        enqueue_kernel(queue, kernel, picture, NULL, NULL);
    }
    read_first(queue, picture, NULL);
    print_loop(now_ms() - began);
}
