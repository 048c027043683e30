/* Many of one thing: stress MODE COUNT
 *
 *   threads  64 threads each make a queue, and enqueue COUNT markers on it
 *   queues   COUNT queues each get a marker that waits for the one before
 *   lists    COUNT markers, then three barriers that each list them all
 *   calls    COUNT cheap calls; then it says "ready" and sleeps if there is a third argument
 *   periods  COUNT rounds of 16 kernels, each with its own name, and one rare kernel */
#include "case.h"
#include <pthread.h>

enum { THREADS = 64, PERIOD = 16 };

static cl_context context;
static int count;

static void *mark(void *unused)
{
    cl_command_queue queue = new_queue(context, 0);
    for (int i = 0; i < count; i++) {
        cl_event event;
        CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
        CHECK(clWaitForEvents(1, &event));
        RELEASE(event);
    }
    RELEASE(queue);
    return unused;
}

static void threads(void)
{
    pthread_t all[THREADS];
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_create(&all[t], NULL, mark, NULL));
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_join(all[t], NULL));
}

static void queues(void)
{
    cl_command_queue *all = calloc(count, sizeof *all);
    cl_event last = NULL, next;
    for (int q = 0; q < count; q++) {
        all[q] = new_queue(context, 0);
        CHECK(clEnqueueMarkerWithWaitList(all[q], last != NULL, last ? &last : NULL, &next));
        CHECK(clFlush(all[q]));
        if (last)
            RELEASE(last);
        last = next;
    }
    CHECK(clWaitForEvents(1, &last));
    RELEASE(last);
    for (int q = 0; q < count; q++)
        RELEASE(all[q]);
}

static void lists(void)
{
    cl_command_queue producer = new_queue(context, 0), consumer = new_queue(context, 0);
    cl_event *events = calloc(count, sizeof *events);
    for (int e = 0; e < count; e++)
        CHECK(clEnqueueMarkerWithWaitList(producer, 0, NULL, &events[e]));
    CHECK(clFinish(producer));
    for (int round = 0; round < 3; round++)
        CHECK(clEnqueueBarrierWithWaitList(consumer, count, events, NULL));
    CHECK(clFinish(consumer));
    for (int e = 0; e < count; e++)
        RELEASE(events[e]);
    RELEASE(producer);
    RELEASE(consumer);
}

static void calls(int stay)
{
    for (int i = 0; i < count; i++)
        CHECK(i % 2 ? clReleaseContext(context) : clRetainContext(context));
    puts("ready");
    fflush(stdout);
    if (stay)
        sleep(600);
}

static void periods(void)
{
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_kernel kernels[PERIOD + 1];
    for (int k = 0; k <= PERIOD; k++) {
        char name[16], source[64];
        sprintf(name, "k%d", k);
        sprintf(source, "kernel void %s(global int *v) {}", name);
        kernels[k] = build_kernel(context, source, name, NULL);
    }
    for (int i = 0; i < count * PERIOD; i++)
        enqueue_kernel(queue, kernels[i % PERIOD], buffer, NULL, NULL);
    enqueue_kernel(queue, kernels[PERIOD], buffer, NULL, NULL);
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    count = atoi(argv[2]);
    context = new_context();
    if (has_mode(argc, argv, "threads"))
        threads();
    if (has_mode(argc, argv, "queues"))
        queues();
    if (has_mode(argc, argv, "lists"))
        lists();
    if (has_mode(argc, argv, "calls"))
        calls(argc > 3);
    if (has_mode(argc, argv, "periods"))
        periods();
    RELEASE(context);
    puts("done");
    return 0;
}
