/* One queue uploads and another reads back, with no wait on the host between them.
 *
 *     cc hand_over.c $(pkg-config --cflags --libs clweave-sync) -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 110
#include <clweave_sync.h>
#include <stdio.h>
#include <stdlib.h>

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d. %s\n", what, status, clweave_last_error());
        exit(1);
    }
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int status, sent = 42, received = 0;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "finding a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    cl_command_queue upload = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating a queue");
    cl_command_queue download = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating a queue");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof sent, NULL, &status);
    check(status, "creating a buffer");

    check(clEnqueueWriteBuffer(upload, buffer, CL_FALSE, 0, sizeof sent, &sent, 0, NULL, NULL),
          "the upload");
    check(clweave_wait_for_queue(download, upload), "ordering the queues");
    check(clEnqueueReadBuffer(download, buffer, CL_TRUE, 0, sizeof sent, &received, 0, NULL, NULL),
          "the download");

    clweave_queue *handle;
    check(clweave_queue_open(download, CLWEAVE_FORM_AUTO, &handle), "opening a handle");
    printf("received %d (%s: %s)\n", received,
           clweave_queue_form(handle) == CLWEAVE_FORM_LEGACY ? "legacy" : "wait-list",
           clweave_queue_reason(handle));
    clweave_queue_close(handle);

    clReleaseMemObject(buffer);
    clReleaseCommandQueue(download);
    clReleaseCommandQueue(upload);
    clReleaseContext(context);
    return 0;
}
