/* Makes one command and waits for Ctrl-C. With "handle" it then makes another and exits with 7. */
#include "case.h"
#include <windows.h>

static HANDLE pressed;

static BOOL WINAPI notice(DWORD signal)
{
    return signal == CTRL_C_EVENT && SetEvent(pressed);
}

int main(int argc, char **argv)
{
    pressed = CreateEventA(NULL, TRUE, FALSE, NULL);
    if (has_mode(argc, argv, "handle"))
        SetConsoleCtrlHandler(notice, TRUE);
    cl_context context = new_context();
    cl_command_queue queue = new_queue(context, 0);
    cl_mem buffer = new_buffer(context);
    read_first(queue, buffer, NULL);
    puts("ready");
    fflush(stdout);
    if (WaitForSingleObject(pressed, 120 * 1000) != WAIT_OBJECT_0)
        return 1;
    read_first(queue, buffer, NULL);
    return 7;
}
