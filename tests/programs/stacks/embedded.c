/* embedded LIBPYTHON SCRIPT MODE: loads Python after its own first OpenCL call, and waits before and after. */
#include "case.h"
#include <dlfcn.h>

int main(int argc, char **argv)
{
    cl_command_queue queue = new_queue(new_context(), 0);
    CHECK(clFinish(queue));
    void *python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    CHECK(!python);
    int (*run)(int, char **) = dlsym(python, "Py_BytesMain");
    CHECK(run(argc - 1, argv + 1));
    dlclose(python);
    CHECK(clFinish(queue));
}
