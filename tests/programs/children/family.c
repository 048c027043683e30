/* Each process does N rounds of a fill and a read, so that its 2N commands tell it apart.
 *
 *   work N    just that; N is the MPI rank plus 1 if it is "rank"
 *   exec      1 round, then becomes "work 2" under the same pid
 *   fork      1 round, a forked child does 2 on the parent's queue and 3 on its own, 3 more
 *   spawn     1 round, then "work 2" by posix_spawn, "work 3" by system and "work 4" by vfork
 *   busy      forks 20 children of 1 round each while another thread enqueues
 *   orphan    1 round; its child does 2, and many more once the logs have been packed */
#include "case.h"
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>

static void rounds_on(cl_context context, cl_command_queue queue, int count)
{
    cl_mem buffer = new_buffer(context);
    for (int round = 0; round < count; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        CHECK(read_first(queue, buffer, NULL) != round);
    }
    RELEASE(buffer);
}

static void rounds(int count)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    rounds_on(context, queue, count);
    RELEASE(queue);
    RELEASE(context);
}

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) != child || status);
}

static void forks(void)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    rounds_on(context, queue, 1);
    pid_t child = fork();
    if (child == 0) {
        rounds_on(context, queue, 2);
        rounds(3);
        _exit(0);
    }
    reap(child);
    rounds_on(context, queue, 3);
}

static void spawns(char *self)
{
    pid_t child;
    char line[4096];
    rounds(1);
    CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "work", "2", NULL}, environ));
    reap(child);
    snprintf(line, sizeof line, "cd / && '%s' work 3", self);
    CHECK(system(line));
    if ((child = vfork()) == 0)
        _exit(execl(self, self, "work", "4", NULL));
    reap(child);
}

static atomic_bool done;

static void *keep_busy(void *unused)
{
    while (!done)
        rounds(5);
    return unused;
}

static void forks_while_busy(void)
{
    pthread_t thread;
    rounds(2);
    CHECK(pthread_create(&thread, NULL, keep_busy, NULL));
    for (int count = 0; count < 20; count++) {
        pid_t child = fork();
        if (child == 0)
            alarm(60), rounds(1), exit(0);
        reap(child);
    }
    done = 1;
    CHECK(pthread_join(thread, NULL));
}

static void orphans(void)
{
    int ready[2];
    char byte;
    rounds(1);
    CHECK(pipe(ready));
    if (fork() == 0) {
        alarm(60);
        rounds(2);
        close(ready[1]);
        while (access(getenv("CLWEAVE_OUTPUT"), F_OK) == 0)
            usleep(10000);
        rounds(20000);
        puts("the orphan is done");
        return;
    }
    close(ready[1]);
    CHECK(read(ready[0], &byte, 1));
}

int main(int argc, char **argv)
{
    if (has_mode(argc, argv, "work"))
        rounds(strcmp(argv[2], "rank") ? atoi(argv[2]) : atoi(getenv("OMPI_COMM_WORLD_RANK")) + 1);
    if (has_mode(argc, argv, "exec"))
        return rounds(1), execl(argv[0], argv[0], "work", "2", NULL);
    if (has_mode(argc, argv, "fork"))
        forks();
    if (has_mode(argc, argv, "spawn"))
        spawns(argv[0]);
    if (has_mode(argc, argv, "busy"))
        forks_while_busy();
    if (has_mode(argc, argv, "orphan"))
        orphans();
    return 0;
}
