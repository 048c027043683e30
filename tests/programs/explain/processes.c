/* Does what its arguments say, in order:
 *   a, b          runs that kernel and waits for it
 *   MS            host work for that many milliseconds
 *   system=TEXT   runs a script and waits for it
 *   spawn=TEXT    starts a script; "wait" waits for it
 *   exec=TEXT     becomes a shell that runs a script
 *   fork          a child does the next argument, and the parent waits for it
 * It makes no OpenCL call before its first kernel. */
#include "case.h"
#include <sys/wait.h>

static void launch(const char *name)
{
    static cl_context context;
    static cl_command_queue queue;
    static cl_mem buffer;
    if (!context) {
        context = new_context();
        queue = new_queue(context, 0);
        buffer = new_buffer(context);
    }
    const char *source = "kernel void a(global int *v) {} kernel void b(global int *v) {}";
    cl_kernel kernel = build_kernel(context, source, name, NULL);
    enqueue_kernel(queue, kernel, buffer, NULL, NULL);
    CHECK(clFinish(queue));
    RELEASE(kernel);
}

static int obey(const char *word)
{
    const char *script = strchr(word, '=');
    if (!strncmp(word, "system=", 7))
        return system(script + 1);
    if (script)
        return word[0] == 'e' || !fork() ? execlp("sh", "sh", "-c", script + 1, NULL) : 0;
    if (!strcmp(word, "wait"))
        return wait(NULL) < 0;
    if (atoi(word))
        return usleep(atoi(word) * 1000);
    launch(word);
    return 0;
}

int main(int argc, char **argv)
{
    for (int at = 1; at < argc; at++) {
        int forks = !strcmp(argv[at], "fork");
        at += forks;
        if (forks && !fork())
            return obey(argv[at]);
        if (obey(forks ? "wait" : argv[at]))
            return 1;
    }
    return 0;
}
