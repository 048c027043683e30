/* The same 32 MiB of constants are uploaded before each small kernel; mode `create` does so by
 * making a new buffer. Advice: upload-once. Mode `changed` changes one byte of them at each step,
 * and must get no such advice. */
#include "slow.h"

enum { SIZE = 32 << 20 };

int main(int argc, char **argv)
{
    int create = has_mode(argc, argv, "create"), mended = has_mode(argc, argv, "mended"), last = 0;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void apply(global int *v, global const int *w) {"
        "  v[get_global_id(0)] += w[get_global_id(0) * 64] & 1; }", "apply", NULL);
    char *constants = memset(malloc(SIZE), 1, SIZE);
    cl_mem out = new_buffer(context), table = sized_buffer(context, CL_MEM_READ_ONLY, SIZE, NULL);
    double began = now_ms();
    for (int step = 0; step < 60; step++) {
        if (has_mode(argc, argv, "changed"))
            constants[5000] = step;
        if (create) {
            RELEASE(table);
            table = sized_buffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, SIZE, constants);
        } else if (!mended || step == 0) {
            CHECK(clEnqueueWriteBuffer(queue, table, CL_FALSE, 0, SIZE, constants, 0, NULL, NULL));
        }
        CHECK(clSetKernelArg(kernel, 1, sizeof table, &table));
        enqueue_kernel(queue, kernel, out, NULL, NULL);
        last = read_first(queue, out, NULL);
    }
    print_loop(now_ms() - began);
    printf("last %d\n", last);
}
