/* Hands secrets to OpenCL in calls that fail: a build's -D option and a kernel argument's value.
 * It also launches the kernel `leaky` once, for a driver that has something to say about it.
 * With the argument "listen" it waits for that, which may come after clFinish has returned. */
#include "case.h"
#include <stdatomic.h>
#include <unistd.h>

static atomic_int told;

static void CL_CALLBACK on_error(const char *message, const void *info, size_t size, void *unused)
{
    (void)message, (void)info, (void)size, (void)unused;
    told = 1;
}

int main(int argc, char **argv)
{
    const char *source = "kernel void leaky(global int *v) {}", *broken = "not a kernel";
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, on_error, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &broken, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-DKEY=hunter2build", NULL, NULL);

    cl_kernel kernel = build_kernel(context, source, "leaky", NULL);
    cl_ulong seed = 0x5ec2e7c0ffee1234;
    clSetKernelArg(kernel, 99, sizeof seed, &seed);

    cl_command_queue queue = new_queue(context, 0);
    enqueue_kernel(queue, kernel, new_buffer(context), NULL, NULL);
    clFinish(queue);
    while (argc > 1 && !strcmp(argv[1], "listen") && !told)
        usleep(100);
    return 0;
}
