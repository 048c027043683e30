/* Callbacks that print what they were given. The main thread waits for each before it goes on. */
#include "case.h"
#include <pthread.h>
#include <semaphore.h>

static sem_t ran;
static pthread_t main_thread;
static cl_command_queue first, second;
static cl_mem buffer;
static cl_event filled, gate;
static int shows_thread;

static void report(const char *what, int as_given, void *data)
{
    const char *where = pthread_equal(pthread_self(), main_thread) ? " inline" : " elsewhere";
    printf("%s%s, arguments %s\n", what, shows_thread ? where : "",
           as_given && data == &ran ? "right" : "wrong");
    sem_post(&ran);
}

/* Makes calls of its own: the work that it enqueues comes after its event. */
static void CL_CALLBACK on_filled(cl_event event, cl_int status, void *data)
{
    enqueue_fill(second, buffer, 2, NULL, NULL);
    report("filled", event == filled && status == CL_COMPLETE, data);
}

static void CL_CALLBACK on_failed(cl_event event, cl_int status, void *data)
{
    report("failed", event == filled && status == CL_OUT_OF_RESOURCES, data);
}

static void CL_CALLBACK on_built(cl_program program, void *data)
{
    report("built", program != NULL, data);
}

static void CL_CALLBACK on_destroyed(cl_mem memory, void *data)
{
    report("destroyed", memory == buffer, data);
}

static void CL_CALLBACK on_error(const char *message, const void *info, size_t size, void *data)
{
    report(message, !info && !size, data);
}

int main(int argc, char **argv)
{
    int fails = has_mode(argc, argv, "fails");
    shows_thread = has_mode(argc, argv, "threads");
    main_thread = pthread_self();
    sem_init(&ran, 0, 0);
    alarm(120);
    cl_device_id device = first_device();
    cl_context context =
        clCreateContext(NULL, 1, &device, fails ? on_error : NULL, fails ? &ran : NULL, NULL);
    first = new_queue(context, 0), second = new_queue(context, 0);
    buffer = new_buffer(context);
    gate = new_user_event(context);

    const char *source = "kernel void nothing(void) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, on_built, &ran));
    sem_wait(&ran);
    CHECK(clReleaseProgram(program));

    enqueue_fill(first, buffer, 1, gate, &filled);
    printf("no function: %d\n", clSetEventCallback(filled, CL_COMPLETE, NULL, &ran));
    printf("no such status: %d\n", clSetEventCallback(filled, 77, on_filled, &ran));
    CHECK(clSetEventCallback(filled, CL_COMPLETE, fails ? on_failed : on_filled, &ran));
    CHECK(clFlush(first));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int left = 1 + fails; left; left--)
        sem_wait(&ran);
    printf("read %d\n", read_first(second, buffer, NULL));

    /* The buffer must die now, although nothing has waited for the first queue. */
    RELEASE(filled);
    RELEASE(gate);
    CHECK(clSetMemObjectDestructorCallback(buffer, on_destroyed, &ran));
    RELEASE(buffer);
    sem_wait(&ran);
    RELEASE(second);
    RELEASE(first);
    RELEASE(context);
    return 0;
}
