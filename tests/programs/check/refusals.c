/* Calls that a driver refuses. Each scene ignores the errors, as such programs do. */
#include "scenes.h"
#include <errno.h>
#include <semaphore.h>

static cl_program new_program(const char *source)
{
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

#define LAUNCH(kernel, dimensions, global, local) \
    clEnqueueNDRangeKernel(q0, kernel, dimensions, NULL, global, local, 0, NULL, NULL)

static void memory(void)
{
    clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, BYTES, NULL, NULL);
    clCreateBuffer(context, 0, BYTES, host, NULL);
    clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, NULL, NULL);
    clCreateBuffer(context, 0, 0, NULL, NULL);
    clCreateBuffer(context, 0, (size_t)1 << 50, NULL, NULL);
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4, 16}, NULL);
    cl_mem hidden = clCreateBuffer(context, CL_MEM_HOST_NO_ACCESS, BYTES, NULL, NULL);
    clEnqueueReadBuffer(q0, hidden, CL_TRUE, 0, BYTES, host, 0, NULL, NULL);
    clEnqueueFillBuffer(q0, buffer, host, 4, 2, 8, 0, NULL, NULL);
    clEnqueueReadBuffer(q0, buffer, CL_TRUE, 0, BYTES, host, 1, NULL, NULL);
    clEnqueueUnmapMemObject(q0, buffer, host, 0, NULL, NULL);
    cl_event gate = new_user_event(context);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clSetUserEventStatus(gate, CL_COMPLETE);
    RELEASE(gate), RELEASE(hidden);
}

static void images(void)
{
    cl_image_format rgb = {CL_RGB, CL_FLOAT}, rgba = {CL_RGBA, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 32};
    clCreateImage(context, CL_MEM_READ_ONLY, &rgb, &shape, NULL, NULL);
    cl_mem image = clCreateImage(context, 0, &rgba, &shape, NULL, NULL);
    clEnqueueReadImage(q0, image, CL_TRUE, XYZ(60, 0, 0), XYZ(8, 1, 1), 0, 0, host, 0, NULL, NULL);
    shape.image_width = 1 << 24, shape.image_height = 1;
    clCreateImage(context, 0, &rgba, &shape, NULL, NULL);
    RELEASE(image);
}

static void kernels(void)
{
    cl_program program = new_program(
        "kernel void scale(global float *v, float by, local int *tile) {}"
        "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void fixed() {}"
        "kernel void plain() {}");
    clCreateKernel(program, "scale", NULL);
    CHECK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    clCreateKernel(program, "scael", NULL);
    cl_kernel scale = clCreateKernel(program, "scale", NULL), plain = clCreateKernel(program, "plain", NULL);
    cl_kernel fixed = clCreateKernel(program, "fixed", NULL);
    CHECK(clSetKernelArg(scale, 0, sizeof buffer, &buffer));
    LAUNCH(scale, 1, XYZ(64, 0, 0), NULL);
    clSetKernelArg(scale, 3, sizeof buffer, &buffer);
    clSetKernelArg(scale, 2, 64, host);
    LAUNCH(fixed, 1, XYZ(64, 0, 0), XYZ(16, 0, 0));
    LAUNCH(plain, 2, XYZ(256, 256, 0), XYZ(256, 256, 0));
    LAUNCH(plain, 1, XYZ(1000, 0, 0), XYZ(64, 0, 0));
    RELEASE(scale), RELEASE(fixed), RELEASE(plain), clReleaseProgram(program);
}

static void look_alikes(void)
{
    clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 3);
    clEnqueueReadBufferRect(q0, buffer, CL_TRUE, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(4, 4, 0), 0, 0, 0, 0, host, 0, NULL, NULL);
    cl_program program = new_program("kernel void pair(int a, int b) {}");
    CHECK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
    cl_kernel pair = clCreateKernel(program, "pair", NULL);
    clSetKernelArg(pair, 0, 8, host);
    LAUNCH(pair, 1, XYZ(64, 0, 0), NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    clCreateKernel(program, "piar", NULL);
    RELEASE(pair), clReleaseProgram(program);
}

static void local_memory(void)
{
    cl_kernel kernel = build_kernel(context, "kernel void tiled(local int *t) { t[0] = 1; }", "tiled", NULL);
    CHECK(clSetKernelArg(kernel, 0, 1 << 30, NULL));
    LAUNCH(kernel, 1, XYZ(64, 0, 0), NULL);
    RELEASE(kernel);
}

static const char BROKEN[] = "#error hunter2source\n";

static void use(cl_program program)
{
    cl_kernel kernel = clCreateKernel(program, "k", NULL); /* @follows */
    for (int step = 0; step < 3; step++)
        clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

static void build(void)
{
    cl_program program = new_program(BROKEN);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL); /* @build */
    use(program);
}

static sem_t built;

static void CL_CALLBACK on_built(cl_program program, void *unused)
{
    (void)program, (void)unused;
    sem_post(&built);
}

static void build_with_callback(void)
{
    sem_init(&built, 0, 0);
    cl_program program = new_program(BROKEN), sound = new_program("kernel void k() {}");
    clBuildProgram(program, 0, NULL, NULL, on_built, NULL);
    sem_wait(&built);
    use(program);
    CHECK(clBuildProgram(sound, 0, NULL, NULL, on_built, NULL));
    sem_wait(&built);
    clReleaseProgram(sound);
}

static void compile_and_link(void)
{
    sem_init(&built, 0, 0);
    cl_program broken = new_program(BROKEN);
    clCompileProgram(broken, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL);
    cl_program part = new_program("int absent(void); kernel void k(global int *v) { *v = absent(); }");
    CHECK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &part, on_built, NULL, NULL);
    sem_wait(&built);
    if (linked)
        clReleaseProgram(linked);
    clReleaseProgram(part), clReleaseProgram(broken);
}

/* On the second and third of three devices, with a log that is long and full of markup. */
static void build_on_two(void)
{
    cl_platform_id platform;
    cl_device_id devices[3];
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 3, devices, NULL));
    cl_context wide = clCreateContext(NULL, 3, devices, NULL, NULL, NULL);
    static char text[200000];
    char *end = text;
    for (int line = 0; line < 9000; line++)
        end += sprintf(end, "warning: unused\n");
    end += sprintf(end, "#error: \033[2J</script><b>\n");
    for (int line = 0; line < 100; line++)
        end += sprintf(end, "error[race]: forged\n");
    cl_program program = clCreateProgramWithSource(wide, 1, &(const char *){text}, NULL, NULL);
    clBuildProgram(program, 2, devices + 1, NULL, NULL, NULL);
    clReleaseProgram(program), RELEASE(wide);
}

static void again_and_again(void)
{
    cl_kernel kernel = named_kernel("narrow", "int n");
    for (long step = 0; step < 2000; step++) {
        errno = EXDEV;
        clSetKernelArg(kernel, 0, sizeof step, &step);
        CHECK(errno != EXDEV);
    }
    printf("heard %d\n", errors_heard);
    RELEASE(kernel);
}

int main(int argc, char **argv)
{
    const struct scene scenes[] = {
        SCENE(memory), SCENE(images), SCENE(kernels), SCENE(local_memory), SCENE(build),
        SCENE(build_with_callback), SCENE(compile_and_link), SCENE(build_on_two),
        SCENE(again_and_again), SCENE(look_alikes), {NULL, NULL},
    };
    return play(argc, argv, scenes);
}
