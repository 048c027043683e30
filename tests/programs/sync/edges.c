/* The edges of clweave-sync's C interface, one for each mode. Each prints what it got. */
#include "case.h"
#include <clweave_sync.h>
#include <pthread.h>

static void show(const char *what, cl_int status)
{
    printf("%s: %d%s%s\n", what, status, status ? " " : "", status ? clweave_last_error() : "");
}

/* Every operation once; any of them may be refused by the driver. */
static void everything(cl_command_queue waiter, cl_command_queue producer, cl_event gate)
{
    for (int bits = 0; bits < 8; bits++) {
        cl_event event = NULL;
        cl_int status = (bits & 4 ? clweave_barrier : clweave_marker)(
            waiter, !!(bits & 2), bits & 2 ? &gate : NULL, bits & 1 ? &event : NULL);
        CHECK(!event != (status || !(bits & 1)));
        if (event)
            RELEASE(event);
        if (status)
            show("refused", status);
    }
    cl_int status = clweave_wait_for_queue(waiter, producer);
    if (status)
        show("refused", status);
}

/* Both queues stay behind an unset user event until every call has returned. */
static void gated(cl_context context, cl_command_queue waiter, cl_command_queue producer)
{
    cl_event gate = new_user_event(context);
    clweave_barrier(producer, 1, &gate, NULL);
    everything(waiter, producer, gate);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    RELEASE(gate);
}

static void bad_input(cl_context context, cl_command_queue queue)
{
    cl_command_queue foreign = new_queue(new_context(), 0);
    cl_event gate = new_user_event(context), none = NULL, event = NULL;
    clweave_queue *handle = NULL;
    show("contexts", clweave_wait_for_queue(queue, foreign));
    show("null queue", clweave_marker(NULL, 0, NULL, &event));
    show("null handle", clweave_queue_barrier(NULL, 0, NULL, &event));
    show("count alone", clweave_marker(queue, 1, NULL, &event));
    show("list alone", clweave_barrier(queue, 0, &gate, &event));
    printf("null entry: %d\n", clweave_barrier(queue, 1, &none, &event));
    printf("foreign event: %d\n", clweave_marker(foreign, 1, &gate, &event));
    show("no form", clweave_queue_open(queue, (clweave_form)7, &handle));
    show("no place", clweave_queue_open(queue, CLWEAVE_FORM_AUTO, NULL));
    CHECK(event || handle);
    clweave_queue_close(NULL);

    event = gate;
    show("one slot for both", clweave_marker(queue, 1, &event, &event));
    CHECK(event == gate || event_status(event) == CL_COMPLETE);
}

static void forms(cl_command_queue queue)
{
    for (clweave_form form = CLWEAVE_FORM_AUTO; form <= CLWEAVE_FORM_WAIT_LIST; form++) {
        clweave_queue *handle;
        cl_int status = clweave_queue_open(queue, form, &handle);
        if (status) {
            show("refused", status);
            continue;
        }
        CHECK(clweave_queue_marker(handle, 0, NULL, NULL));
        printf("form %d: %s\n", clweave_queue_form(handle), clweave_queue_reason(handle));
        clweave_queue_close(handle);
    }
}

/* Queues of an old and a new platform take turns at one address. */
static void reuse(void)
{
    cl_platform_id platforms[2];
    cl_command_queue previous = NULL;
    int reused = 0;
    CHECK(clGetPlatformIDs(2, platforms, NULL));
    for (int round = 0; round < 6; round++) {
        cl_device_id device;
        CHECK(clGetDeviceIDs(platforms[round % 2], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
        reused += queue == previous;
        previous = queue;
        clweave_queue *handle;
        CHECK(clweave_barrier(queue, 0, NULL, NULL));
        CHECK(clweave_queue_open(queue, CLWEAVE_FORM_AUTO, &handle));
        RELEASE(queue);
        CHECK(clweave_queue_barrier(handle, 0, NULL, NULL));
        clweave_queue_close(handle);
        RELEASE(context);
    }
    printf("reused %d\n", reused);
}

static cl_command_queue queues[2];
static clweave_queue *handles[2];

static void *hop(void *side)
{
    int mine = side != NULL;
    for (int round = 0; round < 250; round++) {
        CHECK(clweave_wait_for_queue(queues[mine], queues[!mine]));
        CHECK(clweave_queue_wait_for(handles[mine], handles[!mine]));
    }
    return NULL;
}

static void threads(void)
{
    pthread_t thread[4];
    for (int at = 0; at < 2; at++)
        CHECK(clweave_queue_open(queues[at], CLWEAVE_FORM_AUTO, &handles[at]));
    for (int at = 0; at < 4; at++)
        CHECK(pthread_create(&thread[at], NULL, hop, at % 2 ? queues : NULL));
    for (int at = 0; at < 4; at++)
        CHECK(pthread_join(thread[at], NULL));
    for (int at = 0; at < 2; at++) {
        clweave_queue_close(handles[at]);
        CHECK(clFinish(queues[at]));
    }
}

int main(int argc, char **argv)
{
    if (has_mode(argc, argv, "reuse"))
        return reuse(), 0;
    cl_context context = new_context();
    queues[0] = new_queue(context, 0), queues[1] = new_queue(context, 0);
    if (has_mode(argc, argv, "gated"))
        gated(context, queues[0], queues[1]);
    if (has_mode(argc, argv, "bad-input"))
        bad_input(context, queues[0]);
    if (has_mode(argc, argv, "forms"))
        forms(queues[0]);
    if (has_mode(argc, argv, "threads"))
        threads();
    RELEASE(queues[1]);
    RELEASE(queues[0]);
    RELEASE(context);
    return 0;
}
