/* A library that waits from a function called NAME, with a frame of ROOM bytes. */
#include "case.h"
#include <dlfcn.h>

void NAME(cl_command_queue queue)
{
    volatile char room[ROOM];
    room[0] = clFinish(queue);
    CHECK(room[0]);
}

/* Runs two more such libraries, `one` and `two`, in turn. */
void host(cl_command_queue queue, char **paths)
{
    for (int next = 0; next < 2; next++) {
        void *library = dlopen(paths[next], RTLD_NOW);
        ((void (*)(cl_command_queue))dlsym(library, next ? "two" : "one"))(queue);
        CHECK(dlclose(library));
    }
}
