/* Runs a command line and prints its exit code. With "bare" the child gets an environment that
 * holds nothing of ours; with "suspended" it is to stay still until it is resumed here; with
 * "littered" it also gets a page that looks like the start of a library, and leads off its own end. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char *environment = strcmp(argv[1], "bare") ? NULL : "SystemRoot=C:\\windows\0";
    BOOL littered = !strcmp(argv[1], "littered");
    DWORD flags = littered || !strcmp(argv[1], "suspended") ? CREATE_SUSPENDED : 0, code;
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, argv[2], NULL, NULL, TRUE, flags, environment, NULL, &startup, &child))
        return printf("not started: error %lu\n", GetLastError()) < 0;
    if (littered) {
        IMAGE_DOS_HEADER header = {.e_magic = IMAGE_DOS_SIGNATURE, .e_lfanew = 4096};
        void *page = VirtualAllocEx(child.hProcess, NULL, 1 << 16, MEM_RESERVE, PAGE_NOACCESS);
        if (!VirtualAllocEx(child.hProcess, page, 4096, MEM_COMMIT, PAGE_READWRITE) ||
            !WriteProcessMemory(child.hProcess, page, &header, sizeof header, NULL))
            return 4;
    }
    if (flags && ResumeThread(child.hThread) != 1)
        return 3;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    printf("exit code %#lx\n", code);
}
