/* A case that turns off core files turns off the crash reporter instead. */
#include <windows.h>

static inline LONG WINAPI end_quietly(EXCEPTION_POINTERS *fault)
{
    return TerminateProcess(GetCurrentProcess(), fault->ExceptionRecord->ExceptionCode);
}

#define setrlimit(...) (SetUnhandledExceptionFilter(end_quietly), 0)
