/* Replaces the C library's `syscall` with the `mock_syscall` of the file that includes this. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>

static long mock_syscall(long number, long arguments[6]);

static long real_syscall(long number, const long a[6])
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

long syscall(long number, ...)
{
    va_list list;
    long arguments[6];
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    return mock_syscall(number, arguments);
}
