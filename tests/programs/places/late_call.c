/* Runs its argument as a script and changes directory, before a library's first OpenCL call. */
#include <stdlib.h>
#include <unistd.h>

int race(int argc, char **argv);

int main(int argc, char **argv)
{
    return argc < 2 || system(argv[1]) || chdir("/") || race(1, argv);
}
