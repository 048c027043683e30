/* Prints its arguments, one a line, a line of its input, and whether OpenCL is in the process.
 * It exits with a code that does not fit in a byte. */
#include <stdio.h>
#include <windows.h>

int main(void)
{
    int count;
    WCHAR **arguments = CommandLineToArgvW(GetCommandLineW(), &count);
    char text[256];
    for (int index = 1; index < count; index++) {
        WideCharToMultiByte(CP_UTF8, 0, arguments[index], -1, text, sizeof text, NULL, NULL);
        printf("[%s]\n", text);
    }
    if (fgets(text, sizeof text, stdin))
        printf("read %s", text);
    printf("OpenCL is %s\n", GetModuleHandleA("OpenCL.dll") ? "loaded" : "not loaded");
    return 0x12345;
}
