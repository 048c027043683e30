/* Each of two devices has half of the work, but a blocking read of one's result comes before the
 * other's launch. One device is split in two; one that cannot be split gets two queues.
 * Advice: run-together. */
#include "slow.h"

static const char *SOURCE = "kernel void churn(global uint *v) { uint x = v[0];"
                            "  for (int i = 0; i < 2000000; i++) x = (x ^ x >> 7) * 31 + i;"
                            "  v[0] = x; }";

static void two_devices(cl_device_id *devices)
{
    cl_platform_id platform;
    cl_uint count;
    cl_device_partition_property split[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                            CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &count));
    if (count < 2 && clCreateSubDevices(devices[0], split, 2, devices, NULL) != CL_SUCCESS)
        devices[0] = devices[1] = first_device();
}

int main(int argc, char **argv)
{
    int mended = has_mode(argc, argv, "mended");
    cl_device_id devices[2];
    cl_context context = NULL;
    cl_command_queue queues[2];
    cl_kernel kernels[2];
    cl_mem buffers[2];
    cl_uint *results[2];
    size_t one = 1;
    two_devices(devices);
    for (int d = 0; d < 2; d++) {
        if (d == 0 || devices[0] != devices[1])
            context = clCreateContext(NULL, 1, &devices[d], NULL, NULL, NULL);
        queues[d] = clCreateCommandQueue(context, devices[d], 0, NULL);
        kernels[d] = build_kernel(context, SOURCE, "churn", NULL);
        buffers[d] = new_buffer(context);
        CHECK(clSetKernelArg(kernels[d], 0, sizeof(cl_mem), &buffers[d]));
        CHECK(clEnqueueNDRangeKernel(queues[d], kernels[d], 1, NULL, &one, &one, 0, NULL, NULL));
        results[d] = pinned(context, queues[d], BYTES);
    }
    double began = now_ms();
    for (int step = 0; step < 20; step++) {
        for (int d = 0; d < 2; d++) {
            cl_command_queue queue = queues[d];
            CHECK(clEnqueueNDRangeKernel(queue, kernels[d], 1, NULL, &one, &one, 0, NULL, NULL));
            CHECK(clEnqueueReadBuffer(queue, buffers[d], !mended, 0, 4, results[d], 0, NULL, NULL));
            CHECK(clFlush(queue));
        }
        for (int d = 0; mended && d < 2; d++)
            CHECK(clFinish(queues[d]));
    }
    print_loop(now_ms() - began);
    printf("results %u %u\n", *results[0], *results[1]);
}
