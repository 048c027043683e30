/* Starts and stops the recording at random, as any function of the program begins. Build with
 * -include flicker.h -finstrument-functions, and set FLICKER to "SEED ON OFF": a window lasts for
 * about ON functions, and a pause for about OFF. */
#include "case.h"
#include "../../../include/clweave.h"

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *caller)
{
    static unsigned seed, lengths[2], is_on;
    static __thread int is_busy;
    static int lock;
    (void)function, (void)caller;
    if (is_busy || !getenv("FLICKER") || __atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
        return;
    is_busy = 1;
    if (!lengths[0])
        sscanf(getenv("FLICKER"), "%u %u %u", &seed, &lengths[1], &lengths[0]);
    if (rand_r(&seed) % lengths[is_on] == 0)
        (is_on ^= 1) ? clweave_start() : clweave_stop();
    is_busy = 0;
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
}

__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *caller)
{
    (void)function, (void)caller;
}
