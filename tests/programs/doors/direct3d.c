/* Calls a Direct3D function as a loader that is linked into the program would on Windows. */
#include "loader.c"

int main(void)
{
    cl_context context = new_context();
    cl_mem (*create)(cl_context, cl_mem_flags, void *, cl_int *) =
        TABLE(context)->clCreateFromD3D11BufferKHR;
    CHECK(clReleaseMemObject(create(context, CL_MEM_READ_WRITE, &context, NULL)));
    return clReleaseContext(context);
}
