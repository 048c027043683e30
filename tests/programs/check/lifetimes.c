/* Handles that are rightly used after a release, and their nearest faulty relatives. */
#include "scenes.h"
#include <sys/wait.h>

static cl_program program_of(cl_kernel kernel)
{
    cl_program program;
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    return program;
}

static void handed_back(void)
{
    cl_uint count;
    cl_kernel kernel = build_add_one(context);
    cl_program program = program_of(kernel);
    CHECK(clRetainProgram(program));
    CHECK(clReleaseProgram(program));
    CHECK(clGetProgramInfo(program, CL_PROGRAM_REFERENCE_COUNT, sizeof count, &count, NULL));

    cl_mem whole = new_buffer(context), part = part_of(whole, 0, 512);
    RELEASE(whole);
    enqueue_fill(q0, buffer, 1, NULL, NULL);
    WRITE(q0, part, 0, 512);
    CHECK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, NULL));
    enqueue_kernel(q0, kernel, whole, NULL, NULL);
    finish();
    RELEASE(part);
    RELEASE(kernel);
}

static void borrowed_and_released(void)
{
    cl_kernel kernel = build_add_one(context);
    clReleaseProgram(program_of(kernel));
    RELEASE(kernel);
}

/* The test driver gives the new buffer the old one's address, so the launch happens to work. */
static void argument_replaced(void)
{
    cl_kernel kernel = build_add_one(context);
    cl_mem old = new_buffer(context);
    CHECK(clSetKernelArg(kernel, 0, sizeof old, &old));
    RELEASE(old);
    cl_mem new = new_buffer(context);
    CHECK(clEnqueueNDRangeKernel(q0, kernel, 1, NULL, XYZ(1, 1, 1), NULL, 0, NULL, NULL));
    finish();
    RELEASE(new);
    RELEASE(kernel);
}

static void made_unseen(void)
{
    cl_command_queue (*create)(cl_context, cl_device_id, cl_int *) = extension("clCreateQueueTEST");
    cl_command_queue old = new_queue(context, 0);
    RELEASE(old);
    cl_command_queue new = create(context, first_device(), &err);
    CHECK(new != old);
    enqueue_fill(new, buffer, 1, NULL, NULL);
    CHECK(clFinish(new));
    RELEASE(new);
}

/* The child's trace does not show how many references it began with. */
static void forked(void)
{
    CHECK(clRetainMemObject(buffer));
    if (fork() == 0) {
        enqueue_fill(q0, buffer, 1, NULL, NULL);
        RELEASE(buffer);
        RELEASE(buffer);
        exit(0);
    }
    wait(NULL);
    RELEASE(buffer);
}

static void use_sub_device(int releases)
{
    cl_device_partition_property one[] = {
        CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id device;
    CHECK(clCreateSubDevices(first_device(), one, 1, &device, NULL));
    cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, &err);
    CHECK(err);
    while (releases--)
        clReleaseDevice(device);
    CHECK(clReleaseDevice(first_device()));
    CHECK(clReleaseDevice(first_device()));
    RELEASE(own);
}

static void sub_device(void)
{
    use_sub_device(1);
}

static void sub_device_released_twice(void)
{
    use_sub_device(2);
}

static void default_queue(void)
{
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES,
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0};
    cl_command_queue queues[2];
    for (int i = 0; i < 2; i++) {
        queues[i] = clCreateCommandQueueWithProperties(context, first_device(), properties, &err);
        CHECK(err);
    }
    CHECK(queues[0] != queues[1]);
    RELEASE(queues[0]);
    RELEASE(queues[1]);
}

int main(int argc, char **argv)
{
    return play(argc, argv, (struct scene[]){
        SCENE(handed_back), SCENE(borrowed_and_released), SCENE(argument_replaced),
        SCENE(made_unseen), SCENE(forked), SCENE(sub_device), SCENE(sub_device_released_twice),
        SCENE(default_queue), {0}});
}
