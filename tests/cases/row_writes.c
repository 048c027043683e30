/* Each frame uploads a padded table as 4,000 writes of 500 bytes; in mode `async` they do not
 * block. The mended form uses one rectangular write. Advice: batch-transfers. */
#include "slow.h"

enum { ROWS = 4000, ROW = 500, PITCH = 512 };
static char table[ROWS * ROW];

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended"), first = 0;
    cl_bool block = !has_mode(argc, argv, "async");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_add_one(context);
    cl_mem buffer = sized_buffer(context, 0, ROWS * PITCH, NULL);
    size_t origin[3] = {0}, region[3] = {ROW, ROWS, 1};
    double began = 0;
    for (int frame = 0; frame <= 6; frame++) {
        if (frame == 1)
            began = now_ms();
        memset(table, frame, sizeof table);
        if (mended)
            CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, region, PITCH, 0,
                                           ROW, 0, table, 0, NULL, NULL));
        for (size_t row = 0; !mended && row < ROWS; row++)
            CHECK(clEnqueueWriteBuffer(queue, buffer, block, row * PITCH, ROW, table + row * ROW,
                                       0, NULL, NULL));
        enqueue_kernel(queue, kernel, buffer, NULL, NULL);
        first = read_first(queue, buffer, NULL);
    }
    print_loop(now_ms() - began);
    printf("first %x\n", first);
}
