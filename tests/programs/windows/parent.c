/* Runs a command line and prints its exit code. With "bare" the child gets an environment that
 * holds nothing of ours; with "suspended" it is to stay still until it is resumed here. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char *environment = strcmp(argv[1], "bare") ? NULL : "SystemRoot=C:\\windows\0";
    DWORD flags = strcmp(argv[1], "suspended") ? 0 : CREATE_SUSPENDED, code;
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, argv[2], NULL, NULL, TRUE, flags, environment, NULL, &startup, &child))
        return printf("not started: error %lu\n", GetLastError()) < 0;
    if (flags && ResumeThread(child.hThread) != 1)
        return 3;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    printf("exit code %#lx\n", code);
}
