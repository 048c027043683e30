/* Waits once in left/step.c and twice in right/step.c, at line 4 of each. With the argument
 * "right" it leaves the first out. */
#include "case.h"

void left(cl_command_queue), right(cl_command_queue);

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    for (int round = has_mode(argc, argv, "right"); round < 3; round++) {
        enqueue_fill(queue, buffer, round, NULL, NULL);
        (round == 0 ? left : right)(queue);
    }
    RELEASE(buffer);
    RELEASE(queue);
    RELEASE(context);
    return 0;
}
