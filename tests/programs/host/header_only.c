/* The header needs nothing before it, and no library. It is compiled as C and as C++. */
#include "../../../include/clweave.h"

int main(void)
{
    clweave_name_queue(0, "queue");
    clweave_name_memory(0, "memory");
    clweave_range_begin("range");
    clweave_range_end();
    return 0;
}
