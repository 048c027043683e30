/* Preloaded, this makes the kernel's perf events look like another machine's, as FAKE_PMU says:
 *   none       no hardware counters
 *   forbidden  no perf events for this user, with kernel.perf_event_paranoid at FAKE_PARANOID
 *   a number   that many hardware counters, which are really software ones: cycles is the task
 *              clock, and every other is the count of minor faults */
#define _GNU_SOURCE
#include "syscall_mock.h"
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long refuse(int error)
{
    errno = error;
    return -1;
}

static long mock_syscall(long number, long a[6])
{
    static _Thread_local int in_group;
    if (number != SYS_perf_event_open)
        return real_syscall(number, a);

    const char *machine = getenv("FAKE_PMU");
    struct perf_event_attr event = {0};
    memcpy(&event, (void *)a[0], PERF_ATTR_SIZE_VER0);
    if (strcmp(machine, "forbidden") == 0)
        return refuse(EACCES);
    if ((int)a[3] == -1)
        in_group = 0;
    if (event.type == PERF_TYPE_HARDWARE) {
        if (strcmp(machine, "none") == 0)
            return refuse(ENOENT);
        if (++in_group > atoi(machine))
            return refuse(EINVAL);
        int cycles = event.config == PERF_COUNT_HW_CPU_CYCLES;
        event.type = PERF_TYPE_SOFTWARE;
        event.config = cycles ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS_MIN;
    }
    a[0] = (long)&event;
    return real_syscall(number, a);
}

int open64(const char *path, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    int mode = va_arg(list, int), ends[2];
    va_end(list);
    const char *level = getenv("FAKE_PARANOID");
    if (level && strcmp(path, "/proc/sys/kernel/perf_event_paranoid") == 0 && pipe(ends) == 0) {
        dprintf(ends[1], "%s\n", level);
        close(ends[1]);
        return ends[0];
    }
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}
