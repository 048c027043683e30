/* bcryptprimitives.dll for Wine 8, which lacks it: no Rust program starts without ProcessPrng. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T size) {
    return RtlGenRandom(bytes, (ULONG)size);
}
