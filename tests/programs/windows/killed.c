/* Fills and reads 3000 times, more than one chunk of the log holds, and is then killed with no
 * chance to tidy up. Truth: 1 context, 2 queues, 6000 commands, 3000 cross-queue edges. */
#include "case.h"
#ifdef _WIN32
#include <windows.h>
#else
#include <signal.h>
#endif

int main(void)
{
    cl_context context = new_context();
    cl_command_queue producer = new_queue(context, 0), consumer = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    for (int round = 0; round < 3000; round++) {
        cl_event filled;
        enqueue_fill(producer, buffer, round, NULL, &filled);
        CHECK(clFlush(producer));
        read_first(consumer, buffer, filled);
        RELEASE(filled);
    }
#ifdef _WIN32
    TerminateProcess(GetCurrentProcess(), 137);
#else
    raise(SIGKILL);
#endif
}
