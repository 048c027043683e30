/* Two kernels that only read one buffer, built in the way that the first argument names. It prints
 * what the driver says of the build, and exits with the second argument. */
#include "case.h"
#include <stdatomic.h>

static atomic_int callbacks;

static void CL_CALLBACK built(cl_program program, void *data)
{
    (void)program, (void)data;
    callbacks++;
}

static cl_program from_binary(cl_context context, cl_program source)
{
    size_t size;
    cl_device_id device = first_device();
    CHECK(clGetProgramInfo(source, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(source, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
}

static void print_options(cl_program program)
{
    char text[64] = "";
    size_t size = 0;
    cl_device_id device = first_device();
    cl_int sized = clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &size);
    cl_int exact = clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, size, text, NULL);
    cl_int small = clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, 0, text, NULL);
    printf("options \"%s\", %zu bytes: %d %d %d\n", text, size, sized, exact, small);
}

int main(int argc, char **argv)
{
    const char *source = has_mode(argc, argv, "broken")
                             ? "kernel void look("
                             : "kernel void look(global const int *in) {}";
    const char *options = has_mode(argc, argv, "own") ? "-DA=1 -cl-kernel-arg-info" : "-DA=1";
    int notifies = has_mode(argc, argv, "callback");
    cl_context context = new_context();
    cl_program first = clCreateProgramWithSource(context, 1, &source, NULL, NULL), program = first;
    cl_int status;
    if (has_mode(argc, argv, "link")) {
        CHECK(clCompileProgram(first, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
        program = clLinkProgram(context, 0, NULL, "", 1, &first, NULL, NULL, &status);
    } else {
        status = clBuildProgram(first, 0, NULL, options, notifies ? built : NULL, NULL);
    }
    if (has_mode(argc, argv, "binary")) {
        program = from_binary(context, first);
        status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    }
    while (notifies && !status && !callbacks)
        usleep(1000);
    printf("build: %d\n", status);
    if (!getenv("NO_BUILD_INFO"))
        print_options(program);
    if (status)
        return 1;

    cl_kernel kernel = clCreateKernel(program, "look", NULL);
    cl_mem table = new_buffer(context);
    cl_command_queue queues[] = {new_queue(context, 0), new_queue(context, 0)};
    for (int at = 0; at < 2; at++)
        enqueue_kernel(queues[at], kernel, table, NULL, NULL);
    for (int at = 0; at < 2; at++) {
        CHECK(clFinish(queues[at]));
        RELEASE(queues[at]);
    }
    RELEASE(table);
    RELEASE(kernel);
    if (program != first)
        CHECK(clReleaseProgram(program));
    CHECK(clReleaseProgram(first));
    RELEASE(context);
    printf("callbacks: %d\n", callbacks);
    return argc > 2 ? atoi(argv[2]) : 0;
}
