/* suspended COUNTER: six rounds of a fill and a clFinish, on a machine that sleeps for an hour after
 * the third. Meanwhile its cycle counter "runs-on", "stops" or "restarts"; or the machine stays
 * "awake". Prints the monotonic clock around each clFinish, and how often the counter was read.
 *
 * The kernel traps each rdtsc for us. CLOCK_SOURCES, such as "hpet/hpet acpi_pm", stands for its
 * current and available clock sources. Link with -rdynamic. */
#include "case.h"
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

enum { TICKS_IN_A_NS = 3, HOUR = 3600 };

static atomic_long slept, jump, reads;

/* Not by the vDSO, which would read the counter. The wall clock is left for the driver to sleep by. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += clock == CLOCK_BOOTTIME ? slept : 0;
    return result;
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void read_counter(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], "\x0f\x31", 2))
        _exit(128 + number);
    unsigned long ticks = now() * TICKS_IN_A_NS + jump;
    registers[REG_RAX] = ticks & 0xffffffff;
    registers[REG_RDX] = ticks >> 32;
    registers[REG_RIP] += 2;
    reads++;
}

/* A thread that blocks every signal must still take the trap. */
int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    unsigned long mask = set ? *(const unsigned long *)set & ~(1UL << (SIGSEGV - 1)) : 0;
    return syscall(SYS_rt_sigprocmask, how, set ? &mask : NULL, old, sizeof mask);
}

int open64(const char *path, int flags, ...)
{
    va_list list;
    va_start(list, flags);
    int mode = va_arg(list, int), ends[2];
    va_end(list);
    const char *current = getenv("CLOCK_SOURCES"), *available = strchr(current, '/') + 1;
    if (strstr(path, "_clocksource") && pipe(ends) == 0) {
        if (strstr(path, "current"))
            dprintf(ends[1], "%.*s\n", (int)(available - 1 - current), current);
        else
            dprintf(ends[1], "%s \n", available);
        close(ends[1]);
        return ends[0];
    }
    return ((int (*)(const char *, int, ...))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
}

int main(int argc, char **argv)
{
    struct sigaction trap = {.sa_sigaction = read_counter, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(SIGSEGV, &trap, NULL));
    CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    for (int round = 0; round < 6; round++) {
        if (round == 3 && !has_mode(argc, argv, "awake")) {
            slept = HOUR;
            if (has_mode(argc, argv, "runs-on"))
                jump = HOUR * 1000000000L * TICKS_IN_A_NS;
            if (has_mode(argc, argv, "restarts"))
                jump = -now() * TICKS_IN_A_NS;
        }
        enqueue_fill(queue, buffer, round, NULL, NULL);
        long before = now();
        CHECK(clFinish(queue));
        printf("%ld %ld ", before, now());
    }
    RELEASE(buffer);
    RELEASE(queue);
    RELEASE(context);
    printf("%ld\n", (long)reads);
    return 0;
}
