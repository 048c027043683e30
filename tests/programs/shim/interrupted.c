/* Stands in for C library functions, to interrupt the shim or the allocator at the worst moment. */
#include "case.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static __thread int interrupt_naming, interrupt_allocation, allocating, delay_start;
static sem_t starting, forked;
static cl_command_queue queue;
static cl_mem buffer;

/* The shim reads a new thread's name while it holds its list of threads. */
int prctl(int option, ...)
{
    __builtin_va_list list;
    __builtin_va_start(list, option);
    long argument = __builtin_va_arg(list, long);
    __builtin_va_end(list);
    if (interrupt_naming && option == PR_GET_NAME)
        raise(SIGTERM);
    return syscall(SYS_prctl, option, argument, 0, 0, 0);
}

/* A real allocator that is entered twice would deadlock. */
void *malloc(size_t size)
{
    extern void *__libc_malloc(size_t);
    if (allocating++)
        abort();
    if (interrupt_allocation)
        raise(SIGTERM);
    allocating--;
    return __libc_malloc(size);
}

/* The shim reads the host's name while it starts. */
int gethostname(char *name, size_t size)
{
    if (delay_start) {
        delay_start = 0;
        CHECK(sem_post(&starting) || sem_wait(&forked));
    }
    snprintf(name, size, "host");
    return 0;
}

static void quit(int signal)
{
    exit(signal == SIGTERM ? 7 : 1);
}

static void *one_command(void *unused)
{
    cl_context context = new_context();
    queue = new_queue(context, 0);
    buffer = new_buffer(context);
    enqueue_fill(queue, buffer, 1, NULL, NULL);
    return unused;
}

static void *interrupted_call(void *unused)
{
    interrupt_naming = 1;
    CHECK(clFinish(queue));
    return unused;
}

static void *slow_start(void *unused)
{
    delay_start = 1;
    return one_command(unused);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    alarm(20);
    signal(SIGTERM, quit);
    if (has_mode(argc, argv, "fork")) {
        int status;
        CHECK(sem_init(&starting, 0, 0) || sem_init(&forked, 0, 0));
        CHECK(pthread_create(&thread, NULL, slow_start, NULL) || sem_wait(&starting));
        if (fork() == 0) {
            alarm(20);
            one_command(NULL);
            exit(0);
        }
        CHECK(sem_post(&forked) || pthread_join(thread, NULL) || wait(&status) < 0);
        return status != 0;
    }
    one_command(NULL);
    if (has_mode(argc, argv, "in-allocator")) {
        interrupt_allocation = 1;
        void *volatile memory = malloc(1);
        free(memory);
    }
    CHECK(pthread_create(&thread, NULL, interrupted_call, NULL) || pthread_join(thread, NULL));
    return 1;
}
