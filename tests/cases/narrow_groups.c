/* A kernel runs in groups of one work-item, or in mode `eight` of eight; the mended form lets the
 * driver choose. On a GPU that leaves most lanes empty, and the advice is work-group-size. */
#include "slow.h"

int main(int argc, char **argv)
{
    size_t items = 1 << 22, group = has_mode(argc, argv, "eight") ? 8 : 1;
    size_t *local = has_mode(argc, argv, "mended") ? NULL : &group;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void stir(global uint *v) { uint x = get_global_id(0);"
        "  for (int i = 0; i < 200; i++) x = x * x + i; v[get_global_id(0)] = x; }", "stir", NULL);
    cl_mem buffer = sized_buffer(context, 0, items * 4, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, local, 0, NULL, NULL));
    read_first(queue, buffer, NULL);
    double began = now_ms();
    for (int step = 0; step < 30; step++)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, local, 0, NULL, NULL));
    read_first(queue, buffer, NULL);
    print_loop(now_ms() - began);
}
