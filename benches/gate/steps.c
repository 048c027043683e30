/* steps SHAPE PERCENT: a loop whose every step does PERCENT of the usual work.
 *
 *   kernel    one long kernel a step, and a read
 *   launches  many tiny kernels a step
 *   host      the host computes between kernels, and more on every tenth step */
#include "case.h"

static const char *SOURCE = "kernel void spin(global uint *v, int rounds) {"
                            "    uint x = v[get_global_id(0)];"
                            "    for (int i = 0; i < rounds; i++) x = x * x + i;"
                            "    v[get_global_id(0)] = x;"
                            "}";

static void compute(long rounds)
{
    for (volatile long i = 0; i < rounds; i++) {
    }
}

int main(int argc, char **argv)
{
    int percent = argc > 2 ? atoi(argv[2]) : 100;
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_kernel spin = build_kernel(context, SOURCE, "spin", NULL);
    cl_int rounds = has_mode(argc, argv, "kernel") ? 25 * percent : 1;
    CHECK(clSetKernelArg(spin, 1, sizeof rounds, &rounds));

    for (int step = 0; step < 60; step++) {
        int launches = has_mode(argc, argv, "launches") ? percent / 5 : 1;
        for (int launch = 0; launch < launches; launch++)
            enqueue_kernel(queue, spin, buffer, NULL, NULL);
        read_first(queue, buffer, NULL);
        if (has_mode(argc, argv, "host"))
            compute((step % 10 == 9 ? 50000L : 10000L) * percent);
    }

    RELEASE(spin);
    RELEASE(buffer);
    RELEASE(queue);
    RELEASE(context);
    return 0;
}
