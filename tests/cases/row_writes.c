/* A padded table is uploaded as 20,000 writes of 500 bytes; in mode `async` they do not block.
 * The mended form uses one rectangular write. Advice: batch-transfers. */
#include "slow.h"

enum { ROWS = 20000, ROW = 500, PITCH = 512 };
static char table[ROWS * ROW];

int main(int argc, char **argv)
{
    cl_bool block = !has_mode(argc, argv, "async");
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_add_one(context);
    cl_mem buffer = sized_buffer(context, 0, ROWS * PITCH, NULL);
    memset(table, 1, sizeof table);
    enqueue_kernel(queue, kernel, buffer, NULL, NULL);
    read_first(queue, buffer, NULL);
    double began = now_ms();
    if (has_mode(argc, argv, "mended")) {
        size_t origin[3] = {0}, region[3] = {ROW, ROWS, 1};
        CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, region, PITCH, 0,
                                       ROW, 0, table, 0, NULL, NULL));
    } else {
        for (size_t row = 0; row < ROWS; row++)
            CHECK(clEnqueueWriteBuffer(queue, buffer, block, row * PITCH, ROW, table + row * ROW,
                                       0, NULL, NULL));
    }
    enqueue_kernel(queue, kernel, buffer, NULL, NULL);
    cl_int first = read_first(queue, buffer, NULL);
    print_loop(now_ms() - began);
    printf("first %x\n", first);
}
