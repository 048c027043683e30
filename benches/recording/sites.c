/* Sets a kernel's argument from ten frames of its own, and prints the nanoseconds that each call takes in the
 * quickest batch. */
#include "case.h"
#include <time.h>

enum { BATCHES = 50, BATCH = 10000 };

static cl_kernel kernel;
static cl_mem buffer;

static double thread_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static __attribute__((noinline)) double level10(void)
{
    double start = thread_time();
    for (int i = 0; i < BATCH; i++)
        CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    return (thread_time() - start) / BATCH;
}

/* The store keeps the call from becoming a jump. */
#define LEVEL(name, next)                                                                                              \
    static __attribute__((noinline)) double name(void)                                                                 \
    {                                                                                                                  \
        volatile double each = next();                                                                                 \
        return each;                                                                                                   \
    }
LEVEL(level9, level10)
LEVEL(level8, level9)
LEVEL(level7, level8)
LEVEL(level6, level7)
LEVEL(level5, level6)
LEVEL(level4, level5)
LEVEL(level3, level4)
LEVEL(level2, level3)

int main(void)
{
    cl_context context = new_context();
    kernel = build_add_one(context);
    buffer = new_buffer(context);
    double least = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double each = level2();
        least = each < least ? each : least;
    }
    printf("%f\n", least);
}
