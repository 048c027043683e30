/* Starts its loader, and then a shell command. */
#include "case.h"

int main(int argc, char **argv)
{
    first_device();
    return argc != 2 || system(argv[1]) != 0;
}
