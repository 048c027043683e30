/* Preloaded, this makes the kernel's perf events look like another machine's, as FAKE_PMU says:
 *   none       no hardware counters
 *   forbidden  no perf events for this user, with kernel.perf_event_paranoid at FAKE_PARANOID
 *   a number   that many hardware counters, which are really software ones: cycles is the task
 *              clock, and every other is the count of minor faults
 *   hybrid     the same, with the PMUs in the folder FAKE_DEVICES. Those of types 4 and 10 count
 *              on one processor each, and 4 takes the events that name none
 *   old-hybrid the same, under a kernel that lets no event name its PMU
 *   no-cache   four counters, and no event for the last-level cache */
#define _GNU_SOURCE
#include "syscall_mock.h"
#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long refuse(int error)
{
    errno = error;
    return -1;
}

static int processors[2] = {-1, -1};

/* A hybrid machine has the first two processors that we may use. */
__attribute__((constructor)) static void find_processors(void)
{
    cpu_set_t allowed, kept;
    CPU_ZERO(&kept);
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            processors[found++] = cpu;
            CPU_SET(cpu, &kept);
        }
    }
    if (strstr(getenv("FAKE_PMU"), "hybrid"))
        sched_setaffinity(0, sizeof kept, &kept);
}

/* The path of a file or folder of the PMUs; without FAKE_DEVICES there are none. */
static const char *redirected(const char *path, char room[static 4096])
{
    const char devices[] = "/sys/bus/event_source/devices", *fake = getenv("FAKE_DEVICES");
    if (strncmp(path, devices, strlen(devices)) != 0)
        return path;
    snprintf(room, 4096, "%s%s", fake ? fake : "/dev/null", path + strlen(devices));
    return room;
}

DIR *opendir(const char *path)
{
    char room[4096];
    return ((DIR * (*)(const char *)) dlsym(RTLD_NEXT, "opendir"))(redirected(path, room));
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
    if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE) {
        int pmu = event.config >> 32, id = event.config & 0xffffffff;
        int cache = event.type == PERF_TYPE_HW_CACHE || id == PERF_COUNT_HW_CACHE_MISSES;
        if (strcmp(machine, "none") == 0 || (strcmp(machine, "no-cache") == 0 && cache))
            return refuse(ENOENT);
        if (pmu && (strcmp(machine, "hybrid") != 0 || (pmu != 4 && pmu != 10)))
            return refuse(ENOENT);
        if (++in_group > (atoi(machine) ? atoi(machine) : 4))
            return refuse(EINVAL);
        if (strstr(machine, "hybrid"))
            a[2] = processors[pmu == 10];
        int cycles = !cache && id == PERF_COUNT_HW_CPU_CYCLES;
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
    char room[4096];
    path = redirected(path, room);
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}
