/* Makes one command, and then does to its parent what Windows does when the console is closed:
 * it runs the handlers on a thread of their own, and ends the process as soon as they return. */
#include "case.h"
#include <windows.h>

#include <tlhelp32.h>

static HANDLE open_parent(void)
{
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    PROCESSENTRY32 process = {.dwSize = sizeof process};
    for (BOOL more = Process32First(all, &process); more; more = Process32Next(all, &process))
        if (process.th32ProcessID == GetCurrentProcessId())
            return OpenProcess(PROCESS_ALL_ACCESS, FALSE, process.th32ParentProcessID);
    return NULL;
}

int main(void)
{
    cl_context context = new_context();
    read_first(new_queue(context, 0), new_buffer(context), NULL);
    HANDLE parent = open_parent();
    void *handlers = (void *)GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
    HANDLE thread = CreateRemoteThread(parent, NULL, 0, (LPTHREAD_START_ROUTINE)handlers,
                                       (void *)CTRL_CLOSE_EVENT, 0, NULL);
    if (!handlers || !thread)
        return 1;
    if (WaitForSingleObject(thread, 2000) == WAIT_OBJECT_0)
        TerminateProcess(parent, STATUS_CONTROL_C_EXIT);
    ExitProcess(STATUS_CONTROL_C_EXIT);
}
