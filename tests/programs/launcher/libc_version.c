/* Needs nothing but the C library, and says which one it has. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <stdio.h>

int main(void)
{
    printf("glibc %s, errno %d\n", gnu_get_libc_version(), errno);
}
