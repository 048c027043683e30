/* The same 14 calls through any door: 1 context, 2 queues, 2 commands, 1 cross-queue edge.
 * With BY_DLSYM it opens the loader that `loader` names; otherwise it is linked to one. */
#include "case.h"
#include <dlfcn.h>

#ifdef BY_DLSYM
#define CL(name) ((__typeof__(&name))dlsym(library, #name))
#else
#define CL(name) name
#endif

__attribute__((visibility("default"))) void work(const char *loader)
{
    int deep = getenv("DEEP") ? RTLD_DEEPBIND : 0;
    void *library = loader ? dlopen(loader, RTLD_NOW | deep) : NULL;
    CHECK(loader && !library);
    cl_platform_id platform;
    cl_device_id device;
    cl_event wrote;
    cl_int sent = 42, received = 0;
    CHECK(CL(clGetPlatformIDs)(1, &platform, NULL));
    CHECK(CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue up = CL(clCreateCommandQueue)(context, device, 0, NULL);
    cl_command_queue down = CL(clCreateCommandQueue)(context, device, 0, NULL);
    cl_mem buffer = CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
    CHECK(CL(clEnqueueWriteBuffer)(up, buffer, CL_FALSE, 0, 4, &sent, 0, NULL, &wrote));
    CHECK(CL(clFlush)(up));
    CHECK(CL(clEnqueueReadBuffer)(down, buffer, CL_TRUE, 0, 4, &received, 1, &wrote, NULL));
    CHECK(CL(clReleaseEvent)(wrote));
    CHECK(CL(clReleaseMemObject)(buffer));
    CHECK(CL(clReleaseCommandQueue)(up));
    CHECK(CL(clReleaseCommandQueue)(down));
    CHECK(CL(clReleaseContext)(context));
    printf("received %d\n", received);
    if (library)
        CHECK(dlclose(library));
}

#ifndef PLUG_IN
/* Works once for each loader named, or once on the one that is linked. */
int main(int argc, char **argv)
{
    for (int at = 1; at < argc || at == 1; at++)
        work(argv[at]);
    return 0;
}
#endif
