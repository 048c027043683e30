/* Threads that say who they are, one line each: tid, pthread id, clFlush calls made, final name.
 *   many      48 threads at once; a third are named before their first call, a third after their
 *             last, and a third by the main thread, which leaves those running at exit
 *   reused    three threads, one after another, that all get the same two ids
 *   callback  the driver runs an event callback, which makes a call, on a thread of its own
 *   killed    the main thread is renamed, works, and is killed while quiet */
#include "case.h"
#include "syscall_mock.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>

enum { MANY = 48, REUSED_ID = 4242 };

static cl_command_queue queue;
static sem_t done;
static pthread_barrier_t together;
static _Thread_local int pretending;

/* The kernel hands an id out again only after millions of others, so "reused" answers for it. */
static long mock_syscall(long number, long arguments[6])
{
    return number == SYS_gettid && pretending ? REUSED_ID : real_syscall(number, arguments);
}

pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static void flush_and_tell(int calls, const char *name)
{
    for (int i = 0; i < calls; i++)
        CHECK(clFlush(queue));
    printf("%d %lu %d %s\n", gettid(), (unsigned long)pthread_self(), calls, name);
}

static void *one_of_many(void *argument)
{
    int index = (int)(intptr_t)argument;
    char name[16];
    snprintf(name, sizeof name, "worker %d", index % 100);
    pthread_barrier_wait(&together);
    if (index % 3 == 0)
        pthread_setname_np(pthread_self(), name);
    flush_and_tell(index + 1, name);
    if (index % 3 == 1)
        pthread_setname_np(pthread_self(), name);
    sem_post(&done);
    while (index % 3 == 2)
        pause();
    return NULL;
}

static void many(void)
{
    pthread_t threads[MANY];
    pthread_barrier_init(&together, NULL, MANY);
    for (intptr_t i = 0; i < MANY; i++)
        pthread_create(&threads[i], NULL, one_of_many, (void *)i);
    for (int i = 0; i < MANY; i++)
        sem_wait(&done);
    for (int i = 0; i < MANY; i++) {
        char name[16];
        snprintf(name, sizeof name, "worker %d", i);
        if (i % 3 == 2)
            pthread_setname_np(threads[i], name);
        else
            pthread_join(threads[i], NULL);
    }
}

static void *with_reused_id(void *name)
{
    pretending = 1;
    pthread_setname_np(pthread_self(), name);
    flush_and_tell((int)strlen(name), name);
    return NULL;
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status, (void)data;
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    flush_and_tell(1, name);
    sem_post(&done);
}

static void callback(cl_context context)
{
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(queue, new_buffer(context), 1, gate, &filled);
    CHECK(clSetEventCallback(filled, CL_COMPLETE, on_complete, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    sem_wait(&done);
}

int main(int argc, char **argv)
{
    cl_context context = new_context();
    queue = new_queue(context, 0);
    sem_init(&done, 0, 0);
    if (has_mode(argc, argv, "many"))
        many();
    if (has_mode(argc, argv, "callback"))
        callback(context);
    char *names[] = {"a", "bb", "ccc"};
    for (int i = 0; i < 3 && has_mode(argc, argv, "reused"); i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, with_reused_id, names[i]);
        pthread_join(thread, NULL);
    }
    pthread_setname_np(pthread_self(), "chief");
    flush_and_tell(0, "chief");
    if (has_mode(argc, argv, "killed")) {
        read_first(queue, new_buffer(context), NULL);
        fflush(stdout);
        sleep(2);
        raise(SIGKILL);
    }
    return 0;
}
