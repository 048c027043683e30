/* Loses the means to open a file, one way for each mode, and makes 30,000 commands in all. */
#include "case.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { NOBODY = 65534, LIMIT = 64 };

static cl_command_queue queue;
static cl_mem buffer;

static void *work(void *unused)
{
    for (int round = 1; round <= 10000; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        if (round % 100 == 0)
            CHECK(clFinish(queue));
    }
    return unused;
}

static void use_up_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}));
    while (dup(2) >= 0)
        ;
}

int main(int argc, char **argv)
{
#define MODE(name) if (has_mode(argc, argv, name))
    alarm(60);
    MODE("setuid-first") CHECK(setuid(NOBODY));
    MODE("no-opencl") return setuid(NOBODY);
    cl_context context = new_context();
    queue = new_queue(context, 0);
    buffer = new_buffer(context);
    work(NULL);

    MODE("moment") use_up_descriptors();
    MODE("until-killed") use_up_descriptors();
    MODE("setuid") CHECK(setuid(NOBODY));
    MODE("seteuid") CHECK(seteuid(NOBODY));
    MODE("chroot") CHECK(chroot("."));
    MODE("system-call") CHECK(syscall(SYS_setuid, NOBODY));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL));
    MODE("moment") for (int file = 3; file < LIMIT; file++) close(file);
    MODE("seteuid") CHECK(seteuid(0));
    work(NULL);
    MODE("until-killed") raise(SIGKILL);
    return 0;
}
