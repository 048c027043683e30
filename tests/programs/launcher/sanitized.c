/* Makes one OpenCL call. With OWN_OPTIONS it has its own defaults for AddressSanitizer. */
#include "case.h"

#ifdef OWN_OPTIONS
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}
#endif

int main(void)
{
    cl_uint count;
    CHECK(clGetPlatformIDs(0, NULL, &count));
    puts("ran");
}
