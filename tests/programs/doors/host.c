/* Links no OpenCL. For each pair of arguments, "local", "global" or "deep" and a plug-in, it opens
 * the plug-in that way and runs its work. Closes them only if CLOSE is set. */
#include "case.h"
#include <dlfcn.h>

int main(int argc, char **argv)
{
    printf("OpenCL is %s\n", dlsym(RTLD_DEFAULT, "clFinish") ? "linked" : "not linked");
    for (int at = 1; at + 1 < argc; at += 2) {
        int how = *argv[at] == 'g' ? RTLD_GLOBAL : *argv[at] == 'd' ? RTLD_DEEPBIND : RTLD_LOCAL;
        void *plug_in = dlopen(argv[at + 1], (getenv("NOW") ? RTLD_NOW : RTLD_LAZY) | how);
        if (!plug_in)
            return puts(dlerror()), 1;
        ((void (*)(const char *))dlsym(plug_in, "work"))(getenv("LOADER"));
        if (getenv("CLOSE"))
            CHECK(dlclose(plug_in));
    }
    return 0;
}
