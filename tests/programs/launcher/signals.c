/* Prints "ready", then the number of each signal that it gets, and ends after SIGUSR2.
 * With an argument it first leaves its process group. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (argc > 1)
        setpgid(0, 0);
    setlinebuf(stdout);
    puts("ready");
    int number;
    while ((number = sigtimedwait(&all, NULL, &(struct timespec){30, 0})) > 0 && number != SIGUSR2)
        printf("%d\n", number);
    return 0;
}
