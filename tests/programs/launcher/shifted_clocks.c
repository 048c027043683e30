/* Preloaded, this shows the shim a host called "clone", whose monotonic and wall clocks are ahead by
 * the two numbers of seconds in SHIFTED_CLOCKS. The driver keeps the true clocks, to sleep by. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int gethostname(char *name, size_t size)
{
    snprintf(name, size, "clone");
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    Dl_info caller;
    long monotonic = 0, wall = 0;
    sscanf(getenv("SHIFTED_CLOCKS"), "%ld %ld", &monotonic, &wall);
    int result = syscall(SYS_clock_gettime, clock, time);
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "clweave_shim"))
        time->tv_sec += clock == CLOCK_REALTIME ? wall : monotonic;
    return result;
}
