/* Launches a kernel as often as each line of its input says, and answers with its process id. */
#include "case.h"
#include <windows.h>

int main(void)
{
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    cl_kernel kernel = build_add_one(context);
    for (int count; scanf("%d", &count) == 1; fflush(stdout)) {
        for (int i = 0; i < count; i++)
            enqueue_kernel(queue, kernel, buffer, NULL, NULL);
        CHECK(clFinish(queue));
        printf("%lu\n", GetCurrentProcessId());
    }
}
