/* Preloaded into clweave: a disk that says it has written the packed trace, and keeps only its start. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void *bytes, size_t count)
{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/packed"))
        return syscall(SYS_write, descriptor, bytes, count / 2) < 0 ? -1 : (ssize_t)count;
    return syscall(SYS_write, descriptor, bytes, count);
}
