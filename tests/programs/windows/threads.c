/* Three threads make a call each, name themselves afterwards, and print "id name". The last is
 * the main one, which is still running when the process exits. */
#include "case.h"
#include <windows.h>

static DWORD WINAPI work(void *name)
{
    first_device();
    HRESULT(WINAPI * describe)(HANDLE, PCWSTR) =
        (void *)GetProcAddress(GetModuleHandleA("kernel32.dll"), "SetThreadDescription");
    WCHAR wide[32];
    MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, 32);
    describe(GetCurrentThread(), wide);
    printf("%lu %s\n", GetCurrentThreadId(), (const char *)name);
    return 0;
}

int main(void)
{
    WaitForSingleObject(CreateThread(NULL, 0, work, "uploader", 0, NULL), INFINITE);
    WaitForSingleObject(CreateThread(NULL, 0, work, "größe 核", 0, NULL), INFINITE);
    return (int)work("main loop");
}
