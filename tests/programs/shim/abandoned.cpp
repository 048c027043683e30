/* Leaves calls and callbacks without returning from them, one way for each mode. */
#undef _GNU_SOURCE
#include "case.h"
#include <csetjmp>
#include <csignal>
#include <ucontext.h>

static cl_context context;
static cl_command_queue queue;
static cl_mem buffer;
static sigjmp_buf jump;

/* Ten commands from far down the stack, below memory that it leaves as it is. */
static __attribute__((noinline)) void work()
{
    char untouched[32768];
    asm volatile("" : : "r"(untouched));
    for (int round = 0; round < 10; round++)
        enqueue_fill(queue, buffer, round, NULL, NULL);
    CHECK(clFinish(queue));
}

/* Blocks for good, lower on the stack than its caller will overwrite. */
static __attribute__((noinline)) void block()
{
    char untouched[16384];
    asm volatile("" : : "r"(untouched));
    cl_event never = new_user_event(context);
    ualarm(100000, 0);
    CHECK(clWaitForEvents(1, &never));
}

static void time_out(bool deep)
{
    static cl_event never;
    never = new_user_event(context);
    signal(SIGALRM, [](int) { siglongjmp(jump, 1); });
    if (sigsetjmp(jump, 1)) {
        signal(SIGALRM, SIG_DFL);
    } else if (deep) {
        block();
    } else {
        enqueue_fill(queue, buffer, 0, never, NULL);
        ualarm(100000, 0);
        CHECK(clFinish(queue));
    }
}

/* Uses the stack, as whatever a program does next would. */
static __attribute__((noinline)) void compute()
{
    volatile char room[4096];
    for (auto &byte : room)
        byte = 0;
}

/* The driver runs the callback of a complete event inside the call that registers it. */
static void run_inline(void(CL_CALLBACK *callback)(cl_event, cl_int, void *))
{
    cl_event complete = new_user_event(context);
    CHECK(clSetUserEventStatus(complete, CL_COMPLETE));
    CHECK(clSetEventCallback(complete, CL_COMPLETE, callback, NULL));
}

static ucontext_t in_callback, coroutine;

int main(int argc, char **argv)
{
    context = new_context();
    queue = new_queue(context, 0);
    buffer = new_buffer(context);
#define MODE(name) if (has_mode(argc, argv, name))
    MODE("jump") time_out(true);
    MODE("jump-from-callback") if (!sigsetjmp(jump, 1))
        run_inline([](cl_event, cl_int, void *) { siglongjmp(jump, 1); });
    MODE("throw") try {
        run_inline([](cl_event, cl_int, void *) { throw 1; });
    } catch (int) {
    }
    MODE("coroutine") {
        static char stack[1 << 18];
        getcontext(&coroutine);
        coroutine.uc_stack = {stack, 0, sizeof stack};
        coroutine.uc_link = &in_callback;
        makecontext(&coroutine, [] { enqueue_fill(queue, buffer, 0, NULL, NULL); }, 0);
        run_inline([](cl_event, cl_int, void *) { swapcontext(&in_callback, &coroutine); });
    }
    MODE("then-killed") time_out(false), compute(), sleep(2), raise(SIGKILL);
    MODE("then-quits") time_out(false), compute(), _exit(0);
    alarm(20);
    work();
    /* With no exit handler to read them, times come only from the wait. */
    _exit(0);
}
