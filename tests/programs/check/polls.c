/* Polls a fill that a user event holds back, until it sets that event itself.
 *   spin N   after N polls
 *   frames   after 10 polls, with 3 ms of computing between them
 *   input    once its standard input is closed */
#include "../../cases/case.h"
#include <poll.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static int is_over(int argc, char **argv, long polls)
{
    if (has_mode(argc, argv, "input"))
        return poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 1) > 0;
    if (has_mode(argc, argv, "spin"))
        return polls == atol(argv[2]);
    for (double until = cpu_seconds() + 0.003; cpu_seconds() < until;)
        ;
    return polls == 10;
}

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_event gate = new_user_event(context), filled; /* gate */
    enqueue_fill(queue, buffer, 1, gate, &filled);
    CHECK(clFlush(queue));
    long polls = 0;
    do
        event_status(filled); /* poll */
    while (!is_over(argc, argv, ++polls));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    RELEASE(filled), RELEASE(gate), RELEASE(buffer), RELEASE(queue), RELEASE(context);
}
