/* Turns a case's dlopen and dlsym of the loader into LoadLibrary and GetProcAddress. */
#include <windows.h>

#define dlopen(name, flags) ((void *)LoadLibraryA("OpenCL.dll"))
#define dlsym(library, name) ((void *)GetProcAddress(library, name))
#define dlclose(library) (!FreeLibrary(library))
#define dlerror() "not found"
