/* Threads that use the processor in known ways. Each ends by printing its name and its own
 * reading of its CPU time in nanoseconds.
 *   burner    computes for 60 ms between two calls, and for 30 ms after its last
 *   sleeper   sleeps 50 times between two calls
 *   toucher   touches 2,000 fresh pages between two calls
 *   stayer    computes for 40 ms and touches 1,000 pages after its only call; alive at exit
 *   chatter   makes 10,000 calls
 * With "closing", the main thread closes every descriptor and reads a pipe with the same numbers.
 * With "killed", the process is killed at the end. With "forking", a child computes for 20 ms.
 * With "dying", a thread touches 2,000 pages, and 1,000 more between two calls from its last
 * destructor. The line "all" gives the CPU time of the whole process, or of the child. */
#include "case.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

static cl_context context;
static sem_t staying;

static long long cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void burn(int milliseconds)
{
    for (long long end = cpu_time() + milliseconds * 1000000LL; cpu_time() < end;)
        continue;
}

static void touch(size_t pages)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = pages * page;
    volatile char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
}

static void call(void)
{
    cl_uint count;
    CHECK(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof count, &count, NULL));
}

static void print_all(int who)
{
    struct rusage used;
    CHECK(getrusage(who, &used));
    long long seconds = used.ru_utime.tv_sec + used.ru_stime.tv_sec;
    printf("all %lld\n", (seconds * 1000000 + used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000);
}

static void *work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    call();
    if (strcmp(name, "burner") == 0) {
        burn(60);
        call();
        burn(30);
    } else if (strcmp(name, "sleeper") == 0) {
        for (int i = 0; i < 50; i++)
            usleep(1000);
        call();
    } else if (strcmp(name, "toucher") == 0) {
        touch(2000);
        call();
    } else if (strcmp(name, "chatter") == 0) {
        for (int i = 0; i < 10000; i++)
            call();
    } else if (strcmp(name, "stayer") == 0) {
        burn(40);
        touch(1000);
    } else {
        burn(20);
    }
    printf("%s %lld\n", (char *)name, cpu_time());
    while (strcmp(name, "stayer") == 0) {
        sem_post(&staying);
        pause();
    }
    return NULL;
}

static void close_and_reuse(void)
{
    int ends[16][2];
    char bytes[256] = {0};
    closefrom(3);
    for (int i = 0; i < 16; i++)
        CHECK(pipe(ends[i]) || write(ends[i][1], bytes, sizeof bytes) != sizeof bytes);
    usleep(1000);
    call();
    for (int i = 0; i < 16; i++)
        CHECK(close(ends[i][1]) || read(ends[i][0], bytes, sizeof bytes) != sizeof bytes);
}

static void last_words(void *unused)
{
    (void)unused;
    call();
    touch(1000);
    call();
}

static void *die_slowly(void *name)
{
    pthread_key_t key;
    work(name);
    pthread_key_create(&key, last_words);
    pthread_setspecific(key, name);
    return NULL;
}

int main(int argc, char **argv)
{
    context = new_context();
    if (has_mode(argc, argv, "closing")) {
        close_and_reuse();
        return 0;
    }
    if (has_mode(argc, argv, "dying")) {
        pthread_t thread;
        return pthread_create(&thread, NULL, die_slowly, "toucher") || pthread_join(thread, NULL);
    }
    if (has_mode(argc, argv, "forking")) {
        burn(200);
        if (fork() == 0)
            return work("child") != NULL;
        CHECK(wait(NULL) < 0);
        print_all(RUSAGE_CHILDREN);
        return 0;
    }
    char *names[] = {"burner", "sleeper", "toucher", "chatter", "stayer"};
    pthread_t threads[5];
    sem_init(&staying, 0, 0);
    for (int i = 0; i < 5; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    sem_wait(&staying);
    print_all(RUSAGE_SELF);
    fflush(stdout);
    if (has_mode(argc, argv, "killed"))
        raise(SIGKILL);
    return 0;
}
