/* Its twin in the other folder has the same names on the same lines. */
#include "case.h"

static __attribute__((noinline)) void finish(cl_command_queue queue) { CHECK(clFinish(queue)); }

void right(cl_command_queue queue) { finish(queue); }
