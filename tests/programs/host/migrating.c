/* Touches 1,000 new pages on the first processor that it may use, then 2,000 on the second. */
#include "case.h"
#include <sched.h>
#include <sys/mman.h>

int main(void)
{
    cpu_set_t allowed, one;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed));
    CHECK(CPU_COUNT(&allowed) < 2);
    first_device();
    long page = sysconf(_SC_PAGESIZE);
    for (int cpu = 0, pages = 1000; pages <= 2000; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        CHECK(sched_setaffinity(0, sizeof one, &one));
        char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(memory, pages * page, MADV_NOHUGEPAGE);
        for (int index = 0; index < pages; index++)
            ((volatile char *)memory)[index * page] = 1;
        pages += 1000;
    }
    return 0;
}
