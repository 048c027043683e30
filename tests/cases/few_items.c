/* One work-group walks through a whole array, and the other compute units stand idle. The mended
 * form launches a work-item for each element. Advice: more-work-items. */
#include "slow.h"

enum { ELEMENTS = 1 << 17 };

int main(int argc, char **argv)
{
    size_t group = 64, items = has_mode(argc, argv, "mended") ? ELEMENTS : group;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_kernel kernel = build_kernel(context,
        "kernel void stir(global uint *v) {"
        "  for (uint at = get_global_id(0); at < 1 << 17; at += get_global_size(0)) {"
        "    uint x = at; for (int i = 0; i < 100; i++) x = x * x + i; v[at] = x; } }", "stir", NULL);
    cl_mem buffer = sized_buffer(context, 0, ELEMENTS * 4, NULL);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    read_first(queue, buffer, NULL);
    double began = now_ms();
    for (int step = 0; step < 30; step++)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    read_first(queue, buffer, NULL);
    print_loop(now_ms() - began);
}
