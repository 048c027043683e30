/* Releases a pending fill's event twice; mode `use` releases it once and then puts it in a wait
 * list. Some drivers crash on either, and Intel's CPU runtime returns an error.
 * Truth: under clweave the program gets the same error, and `check` gives one error at the second
 * use, naming the release that gave up the program's last reference. */
#include "case.h"

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_event gate = new_user_event(context), filled;
    enqueue_fill(queue, buffer, 7, gate, &filled);
    CHECK(clRetainEvent(filled));
    RELEASE(filled);
    RELEASE(filled);
    if (has_mode(argc, argv, "use"))
        printf("the marker gave %d\n", clEnqueueMarkerWithWaitList(queue, 1, &filled, NULL));
    else
        printf("the release gave %d\n", clReleaseEvent(filled));
    fflush(stdout);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    printf("first %d\n", read_first(queue, buffer, NULL));
    RELEASE(gate);
    RELEASE(buffer);
    RELEASE(queue);
    RELEASE(context);
    return 0;
}
