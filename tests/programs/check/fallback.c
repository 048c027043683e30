/* Asks for a context of GPUs, and with `again` then for one of CPUs. It prints each error code. */
#include "case.h"

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_int error;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    clCreateContextFromType(properties, CL_DEVICE_TYPE_GPU, NULL, NULL, &error);
    printf("%d\n", error);
    if (has_mode(argc, argv, "again")) {
        cl_context context = clCreateContextFromType(properties, CL_DEVICE_TYPE_CPU, NULL, NULL, &error);
        printf("%d\n", error);
        CHECK(clReleaseContext(context));
    }
}
