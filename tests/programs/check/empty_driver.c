/* A driver that has no platform, and says when it is loaded. With NEEDS it cannot be loaded. */
#include <stdio.h>

#ifdef NEEDS
extern int NEEDS;
int *needed = &NEEDS;
#endif

__attribute__((constructor)) static void announce(void)
{
    puts("loaded");
}

void *clGetExtensionFunctionAddress(const char *name)
{
    (void)name;
    return NULL;
}
