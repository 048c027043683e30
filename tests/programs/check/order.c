/* Orders that random programs do not reach. */
#include "scenes.h"
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

static void *hammer(void *queue)
{
    for (int round = 0; round < 25; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        read_first(queue, buffer, NULL);
    }
    return NULL;
}

static void one_queue_four_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, hammer, q0));
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL));
}

static sem_t relayed;

static void CL_CALLBACK relay(cl_event event, cl_int status, void *gate)
{
    (void)event;
    CHECK(clSetUserEventStatus(gate, status));
    sem_post(&relayed);
}

/* q1#0 is enqueued first, but runs after q0#0. */
static void callback_sets_user_event(void)
{
    cl_event gate = new_user_event(context), filled;
    CHECK(sem_init(&relayed, 0, 0));
    enqueue_fill(q1, buffer, 2, gate, NULL);
    enqueue_fill(q0, buffer, 1, NULL, &filled);
    CHECK(clSetEventCallback(filled, CL_COMPLETE, relay, gate));
    CHECK(clFlush(q0));
    CHECK(clFinish(q1));
    CHECK(sem_wait(&relayed));
    RELEASE(gate);
    RELEASE(filled);
}

/* On a driver whose clFinish does not wait, the rules make a cycle of this. */
static void set_after_finish(void)
{
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(q0, buffer, 1, gate, &filled);
    CHECK(clFinish(q0));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &filled));
    RELEASE(gate);
    RELEASE(filled);
}

static void switched_queue(void)
{
    cl_int (*set)(cl_command_queue, cl_command_queue_properties, cl_bool, void *) =
        dlsym(RTLD_DEFAULT, "clSetCommandQueueProperty");
    WRITE(q0, buffer, 0, 4);
    CHECK(set(q0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_TRUE, NULL));
    WRITE(q0, buffer, 4, 4);
    WRITE(q0, buffer, 8, 4);
    CHECK(set(q0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_FALSE, NULL));
    WRITE(q0, buffer, 12, 4);
    finish();
}

int main(int argc, char **argv)
{
    return play(argc, argv, (struct scene[]){
        SCENE(one_queue_four_threads), SCENE(callback_sets_user_event), SCENE(set_after_finish),
        SCENE(switched_queue), {0}});
}
