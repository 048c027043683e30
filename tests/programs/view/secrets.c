/* Hands secrets to OpenCL in calls that fail: a build's -D option and a kernel argument's value.
 * It also launches the kernel `leaky` once, for a driver that has something to say about it. */
#include "case.h"

static void CL_CALLBACK ignore(const char *message, const void *info, size_t size, void *unused)
{
    (void)message, (void)info, (void)size, (void)unused;
}

int main(void)
{
    const char *source = "kernel void leaky(global int *v) {}", *broken = "not a kernel";
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, ignore, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &broken, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-DKEY=hunter2build", NULL, NULL);

    cl_kernel kernel = build_kernel(context, source, "leaky", NULL);
    cl_ulong seed = 0x5ec2e7c0ffee1234;
    clSetKernelArg(kernel, 99, sizeof seed, &seed);

    cl_command_queue queue = new_queue(context, 0);
    enqueue_kernel(queue, kernel, new_buffer(context), NULL, NULL);
    clFinish(queue);
    return 0;
}
