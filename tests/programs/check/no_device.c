/* Looks for an accelerator, and goes on whether or not there is one. With `probe` it then takes any
 * device. It prints what `dlerror` has to say after the first call. */
#include "case.h"
#include <dlfcn.h>

int main(int argc, char **argv)
{
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    const char *pending = dlerror();
    puts(pending && !platform ? pending : "no error");
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL);
    if (has_mode(argc, argv, "probe"))
        device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    clReleaseMemObject(clCreateBuffer(context, 0, BYTES, NULL, NULL));
    clReleaseContext(context);
}
