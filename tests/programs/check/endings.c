/* Ways for a run to end. The first argument is one of these:
 *
 *   work N          N rounds of a fill and a read, and a clean exit
 *   early           crashes before any OpenCL call
 *   abort, status, quit, killed, stopped
 *                   one round, then abort(), exit(3), _exit(0), SIGKILL or SIGTERM
 *   kernel          launches a kernel that writes through a null pointer, and waits for it
 *   callback        crashes in an event's callback
 *   native          one round, and a native kernel, whose memory no trace shows
 *   refused         one round, and an enqueue whose error it ignores
 *   reap HOW        a forked child does "abort", and the parent reaps it with that function and
 *                   exits with 0; with "ignore" the system reaps it
 *   system          runs itself as "status" through system(), and ignores the result
 *   cancel          cancels a thread that is blocked in waitpid, then does one round */
#include "case.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;

static void rounds(int count)
{
    context = new_context();
    queue = new_queue(context, 0);
    buffer = new_buffer(context);
    for (int round = 0; round < count; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        read_first(queue, buffer, NULL);
    }
}

static void CL_CALLBACK aborts(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    abort();
}

static void CL_CALLBACK idles(void *unused)
{
    (void)unused;
}

static int reap(const char *how)
{
    if (!strcmp(how, "ignore"))
        signal(SIGCHLD, SIG_IGN);
    pid_t child = fork();
    if (child == 0)
        rounds(1), abort();
    int status = 0;
    siginfo_t info;
    struct rusage usage;
    if (!strcmp(how, "ignore"))
        return wait(NULL) != -1 || errno != ECHILD;
    if (!strcmp(how, "wait"))
        return wait(NULL) != child;
    if (!strcmp(how, "waitid"))
        return waitid(P_PID, child, &info, WEXITED | WNOWAIT) ||
               waitid(P_PID, child, &info, WEXITED) || info.si_status != SIGABRT;
    errno = EDOM;
    pid_t reaped = !strcmp(how, "wait3")   ? wait3(&status, 0, &usage)
                   : !strcmp(how, "wait4") ? wait4(child, &status, 0, &usage)
                                           : waitpid(child, &status, 0);
    return reaped != child || WTERMSIG(status) != SIGABRT || errno != EDOM;
}

static void *waits(void *unused)
{
    waitpid(-1, NULL, 0);
    return unused;
}

static void cancel_a_wait(void)
{
    pthread_t thread;
    void *result;
    pid_t child = fork();
    if (child == 0)
        alarm(60), pause();
    CHECK(pthread_create(&thread, NULL, waits, NULL));
    CHECK(pthread_cancel(thread) || pthread_join(thread, &result) || result != PTHREAD_CANCELED);
    CHECK(kill(child, SIGKILL) || waitpid(child, NULL, 0) != child);
}

int main(int argc, char **argv)
{
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    if (has_mode(argc, argv, "early"))
        raise(SIGSEGV);
    if (has_mode(argc, argv, "reap"))
        return reap(argv[2]);
    if (has_mode(argc, argv, "system"))
        return setenv("SELF", argv[0], 1) || system("exec \"$SELF\" status") == -1;
    if (has_mode(argc, argv, "cancel"))
        cancel_a_wait();
    rounds(has_mode(argc, argv, "work") ? atoi(argv[2]) : 1);
    if (has_mode(argc, argv, "abort"))
        abort();
    if (has_mode(argc, argv, "quit"))
        _exit(0);
    if (has_mode(argc, argv, "killed"))
        raise(SIGKILL);
    if (has_mode(argc, argv, "stopped"))
        raise(SIGTERM);
    if (has_mode(argc, argv, "refused"))
        clEnqueueFillBuffer(queue, NULL, &argc, sizeof argc, 0, BYTES, 0, NULL, NULL);
    if (has_mode(argc, argv, "native")) {
        CHECK(clEnqueueNativeKernel(queue, idles, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    if (has_mode(argc, argv, "launch")) {
        const char *source = "kernel void stray(global volatile int *v) { v[0] = 1; }";
        enqueue_kernel(queue, build_kernel(context, source, "stray", NULL), NULL, NULL, NULL);
    }
    if (has_mode(argc, argv, "kernel")) {
        const char *source = "kernel void stray(global volatile int *v) { v[0] = 1; }";
        /* Or it might crash before its enqueue has returned. */
        cl_event go = new_user_event(context);
        enqueue_kernel(queue, build_kernel(context, source, "stray", NULL), NULL, go, NULL);
        CHECK(clSetUserEventStatus(go, CL_COMPLETE));
        clFinish(queue);
    }
    if (has_mode(argc, argv, "callback")) {
        cl_event event = new_user_event(context);
        CHECK(clSetEventCallback(event, CL_COMPLETE, aborts, NULL)); /* @registered */
        CHECK(clSetUserEventStatus(event, CL_COMPLETE));
        sleep(60);
    }
    RELEASE(buffer);
    RELEASE(queue);
    RELEASE(context);
    return has_mode(argc, argv, "status") ? 3 : 0;
}
