/* native MODE [LIBRARY...]: calls clFinish from a stack that is hard to follow. */
#include "case.h"
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

/* Each such function has a frame of its own, and keeps it during its calls. */
#define FRAME static __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static cl_command_queue queue;

FRAME void finish(void) { CHECK(clFinish(queue)); }
FRAME void plain(void) { finish(); }

/* Its frame can be found only through memory. */
FRAME void realigned(int size)
{
    _Alignas(128) volatile char aligned[128], sized[size];
    aligned[0] = sized[0] = 0;
    plain();
    CHECK(aligned[0] + sized[0]);
}

FRAME void growing(int size)
{
    volatile char sized[size];
    sized[0] = 0;
    realigned(size);
    CHECK(sized[0]);
}

/* Their frames are alike, so only return addresses tell their stacks apart. */
FRAME void left(void (*next)(void (*)(void)), void (*last)(void)) { next(last); }
FRAME void right(void (*next)(void (*)(void)), void (*last)(void)) { next(last); }
FRAME void upper(void (*last)(void)) { last(); }
FRAME void lower(void (*last)(void)) { last(); }
FRAME void grown(void) { growing(100); }

/* Its unwind table points far outside the stack. */
FRAME void lying(void)
{
    __asm__ volatile(".cfi_adjust_cfa_offset 0x7ff00000" ::: "memory");
    plain();
    __asm__ volatile(".cfi_adjust_cfa_offset -0x7ff00000" ::: "memory");
}

FRAME void generated(void)
{
#ifdef __x86_64__
    /* push rax; call rsi; pop rcx; ret */
    static const unsigned char code[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
#else
    /* stp x29, x30, [sp, -16]!; blr x1; ldp x29, x30, [sp], 16; ret */
    static const unsigned code[] = {0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    ((cl_int(*)(cl_command_queue, void *))page)(queue, clFinish);
    ((void (*)(void *, void *))page)(NULL, plain);
}

/* A stack with no access on either side. */
static stack_t guarded_stack(void)
{
    size_t size = 1 << 16;
    char *all = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(all + size, size, PROT_READ | PROT_WRITE));
    return (stack_t){.ss_sp = all + size, .ss_size = size};
}

FRAME void handler(int signal) { growing(signal); }

FRAME void interrupted(void)
{
    stack_t other = guarded_stack();
    CHECK(sigaltstack(&other, NULL));
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL));
    CHECK(raise(SIGUSR1));
}

FRAME void in_fiber(void (*work)(void))
{
    static ucontext_t own, fiber;
    CHECK(getcontext(&fiber));
    fiber.uc_stack = guarded_stack();
    fiber.uc_link = &own;
    makecontext(&fiber, work, 0);
    CHECK(swapcontext(&own, &fiber));
}

FRAME void *worker(void *unused)
{
    growing(8);
    return unused;
}

FRAME void recursive(int depth, int branches)
{
    if (depth == 0)
        return finish();
    recursive(depth - 1, branches);
    if (branches == 2)
        recursive(depth - 1, branches);
}

FRAME void loaded(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(!library || (*path == '.' && chdir("/")));
    ((void (*)(cl_command_queue))dlsym(library, name))(queue);
    CHECK(dlclose(library));
}

static const char *second;

FRAME void *load_second(void *unused)
{
    loaded(second, "two");
    return unused;
}

FRAME void overtake(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, load_second, NULL) || pthread_join(thread, NULL));
}

/* Another thread loads and runs the second library before the dlclose of the first returns. */
FRAME void overtaken(char **paths)
{
    /* So that the later thread finds a stack and a heap, and maps nothing where the first library was. */
    second = paths[1];
    overtake();
    void *library = dlopen(paths[0], RTLD_NOW);
    ((void (*)(cl_command_queue))dlsym(library, "one"))(queue);
    *(void (**)(void))dlsym(RTLD_DEFAULT, "after_close") = overtake;
    CHECK(dlclose(library));
}

int main(int argc, char **argv)
{
    queue = new_queue(new_context(), 0);
    if (has_mode(argc, argv, "frames")) {
        for (int round = 1; round <= 2; round++)
            growing(100 * round);
        plain();
    } else if (has_mode(argc, argv, "twins")) {
        for (int call = 0; call < 40; call++)
            (call & 1 ? right : left)(call & 2 ? lower : upper, call & 4 ? grown : plain);
    } else if (has_mode(argc, argv, "lying")) {
        lying();
        in_fiber(lying);
    } else if (has_mode(argc, argv, "generated")) {
        generated();
    } else if (has_mode(argc, argv, "signal")) {
        interrupted();
    } else if (has_mode(argc, argv, "fiber")) {
        in_fiber(plain);
        plain();
    } else if (has_mode(argc, argv, "tiny")) {
        pthread_t thread;
        pthread_attr_t small;
        CHECK(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN));
        CHECK(pthread_create(&thread, &small, worker, NULL) || pthread_join(thread, NULL));
    } else if (has_mode(argc, argv, "fork")) {
        int status = 0;
        for (int round = 0; round < 2; round++) {
            plain();
            if (round == 0 && fork() != 0)
                return wait(&status) < 0 || status;
        }
        _exit(0);
    } else if (has_mode(argc, argv, "overtaken")) {
        overtaken(argv + 2);
    } else if (has_mode(argc, argv, "hosted")) {
        void *host = dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND);
        ((void (*)(cl_command_queue, char **))dlsym(host, "host"))(queue, argv + 3);
    } else if (has_mode(argc, argv, "device")) {
        cl_device_id device;
        CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL));
        CHECK(clRetainDevice(device) || clReleaseDevice(device));
    } else if (has_mode(argc, argv, "branching")) {
        recursive(10, 2);
    } else if (has_mode(argc, argv, "deep")) {
        recursive(400, 1);
        recursive(20000, 1);
    } else {
        for (int next = 2; next + 1 < argc; next += 2)
            loaded(argv[next], argv[next + 1]);
    }
}
