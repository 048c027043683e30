/* Preloaded after clweave, it stands for a thread that loses its core at the end of a dlclose. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

void (*after_close)(void);

int dlclose(void *library)
{
    int (*real)(void *) = dlsym(RTLD_NEXT, "dlclose");
    int result = real(library);
    void (*meanwhile)(void) = after_close;
    after_close = NULL;
    if (meanwhile)
        meanwhile();
    return result;
}
