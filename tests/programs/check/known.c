/* One race, and room for more: the tests of baselines edit this text and build it again. */
#include "case.h"
/* top */

static cl_command_queue first, second;
static cl_mem one, other;
static cl_int data[COUNT];

static __attribute__((noinline)) void finish(void)
{
    CHECK(clFinish(first));
    CHECK(clFinish(second));
}

static __attribute__((noinline)) void exchange(void)
{
    /* before */
    enqueue_fill(first, one, 1, NULL, NULL);
    /* between */
    CHECK(clEnqueueWriteBuffer(second, one, CL_FALSE, 0, BYTES, data, 0, NULL, NULL));
    finish();
    /* after */
}

/* At -O2 this is a jump, and leaves no frame. */
static __attribute__((noinline)) void step(void)
{
    exchange();
}

int main(void)
{
    cl_context context = new_context();
    /* start */
    first = new_queue(context, 0);
    second = new_queue(context, 0);
    one = new_buffer(context);
    other = new_buffer(context);
    step();
    RELEASE(one);
    RELEASE(other);
    RELEASE(first);
    RELEASE(second);
    RELEASE(context);
    return 0;
}
