/* Makes one command, and ends by a breakpoint or with the exit code that it is given. */
#include "case.h"
#include <windows.h>

int main(int argc, char **argv)
{
    cl_context context = new_context();
    read_first(new_queue(context, 0), new_buffer(context), NULL);
    if (argc < 2)
        __debugbreak();
    else if (argc < 3)
        RaiseException(strtoul(argv[1], NULL, 16), EXCEPTION_NONCONTINUABLE, 0, NULL);
    else
        ExitProcess(strtoul(argv[1], NULL, 16));
}
