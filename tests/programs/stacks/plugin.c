/* A library that waits from a function called NAME, with a frame of ROOM bytes. */
#include "case.h"

void NAME(cl_command_queue queue)
{
    volatile char room[ROOM];
    room[0] = clFinish(queue);
    CHECK(room[0]);
}
