/* Loads early.dll, which imports OpenCL.dll, and says when that one's code was changed. The
 * system's notices go round in the order of their listeners, so the shim's comes before this one. */
#include <stdio.h>
#include <string.h>
#include <windows.h>
#include <winternl.h>

struct notice {
    ULONG flags;
    const UNICODE_STRING *path, *name;
    char *module;
};

static const char *code;
static char *seen;
static size_t size;

static void CALLBACK copy_code(ULONG reason, const struct notice *notice, void *context)
{
    (void)context;
    if (reason != 1 || _wcsicmp(notice->name->Buffer, L"OpenCL.dll"))
        return;
    const IMAGE_NT_HEADERS *headers = (void *)(notice->module + ((IMAGE_DOS_HEADER *)notice->module)->e_lfanew);
    code = notice->module + headers->OptionalHeader.BaseOfCode;
    size = headers->OptionalHeader.SizeOfCode;
    seen = memcpy(malloc(size), code, size);
}

int main(void)
{
    NTSTATUS(NTAPI * add_listener)(ULONG, void *, void *, void **) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll.dll"), "LdrRegisterDllNotification");
    void *cookie;
    if (add_listener(0, copy_code, NULL, &cookie) || !LoadLibraryA("early.dll") || !seen)
        return 1;
    puts(memcmp(seen, code, size) ? "changed after the notice" : "not changed after the notice");
}
