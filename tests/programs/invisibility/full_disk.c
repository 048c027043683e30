/* For LD_PRELOAD: the files under $CLWEAVE_OUTPUT share a disk of $DISK_BYTES in this process. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How many of `wanted` bytes fit. */
static size_t take(int file, size_t wanted)
{
    static _Atomic size_t used;
    char link[64], path[4096] = "";
    const char *folder = getenv("CLWEAVE_OUTPUT");
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (!folder || readlink(link, path, sizeof path - 1) < 0 || !strstr(path, folder))
        return wanted;
    size_t room = (size_t)atol(getenv("DISK_BYTES")) - used, taken = wanted < room ? wanted : room;
    used += taken;
    return taken;
}

ssize_t write(int file, const void *bytes, size_t count)
{
    size_t taken = take(file, count);
    if (count && !taken)
        return errno = ENOSPC, -1;
    return syscall(SYS_write, file, bytes, taken);
}

int posix_fallocate(int file, off_t offset, off_t length)
{
    if (take(file, (size_t)length) < (size_t)length)
        return ENOSPC;
    return ftruncate(file, offset + length) ? errno : 0;
}
