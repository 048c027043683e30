/* As a DLL, calls OpenCL while it is being loaded and unloaded; as a program, links that DLL. */
#ifdef LIBRARY
#include "case.h"
#include <windows.h>

__declspec(dllexport) cl_uint platforms;

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved)
{
    (void)library, (void)reserved;
    if (reason == DLL_PROCESS_ATTACH || reason == DLL_PROCESS_DETACH)
        CHECK(clGetPlatformIDs(0, NULL, &platforms));
    return TRUE;
}
#else
__declspec(dllimport) extern unsigned platforms;

int main(void)
{
    return platforms != 1;
}
#endif
