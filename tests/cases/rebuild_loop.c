/* The same source is built again for each frame; mode `context` also makes a new context.
 * Advice: build-once. In mode `options` each build differs, and there is no such advice. */
#include "slow.h"

int main(int argc, char **argv)
{
    int fresh = has_mode(argc, argv, "context"), mended = has_mode(argc, argv, "mended"), sum = 0;
    const char *source = "kernel void add_one(global int *v) { v[get_global_id(0)] += 1; }";
    char options[32] = "";
    cl_context context = NULL;
    cl_command_queue queue = NULL;
    cl_kernel kernel = NULL;
    double began = 0;
    for (int frame = 0; frame < 12; frame++) {
        if (frame == 1)
            began = now_ms();
        if (has_mode(argc, argv, "options"))
            sprintf(options, "-DFRAME=%d", frame);
        if (!context) {
            context = new_context();
            queue = new_queue(context, 0);
        }
        if (!kernel)
            kernel = build_kernel(context, source, "add_one", options);
        cl_mem buffer = new_buffer(context);
        enqueue_kernel(queue, kernel, buffer, NULL, NULL);
        sum += read_first(queue, buffer, NULL);
        RELEASE(buffer);
        if (!mended) {
            RELEASE(kernel);
            kernel = NULL;
        }
        if (fresh) {
            RELEASE(queue), RELEASE(context);
            context = NULL;
        }
    }
    print_loop(now_ms() - began);
    printf("sum %d\n", sum);
}
