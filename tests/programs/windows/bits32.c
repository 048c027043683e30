/* A 32-bit program that needs only kernel32.dll. Like Python's `py`, it runs the rest of its command
 * line and exits as that does. With LOADS or IMPORTS it has a 32-bit OpenCL.dll, which LIBRARY makes. */
#include <windows.h>

#ifdef LIBRARY
__declspec(dllexport) int clUnloadCompiler(void)
{
    return 0;
}

BOOL start(void)
{
    return TRUE;
}
#else
__declspec(dllimport) int clUnloadCompiler(void);

void start(void)
{
#ifdef IMPORTS
    clUnloadCompiler();
#elif defined LOADS
    if (!LoadLibraryA("OpenCL.dll"))
        ExitProcess(100);
#endif
    char *line = GetCommandLineA();
    while (*line && *line++ != ' ') {
    }
    while (*line == ' ')
        line++;
    static STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    DWORD code = 101;
    if (CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
        GetExitCodeProcess(child.hProcess, &code);
    }
    ExitProcess(code);
}
#endif
