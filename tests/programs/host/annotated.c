/* Names two queues and a buffer, and marks two frames, each with a stage inside. The two queues
 * race on the buffer, so that a finding has names to show. The last range is never ended. */
#include "case.h"

#include "../../../include/clweave.h"

int main(void)
{
    clweave_range_end();
    clweave_name_queue(NULL, NULL);

    cl_context context = new_context();
    cl_command_queue painter = new_queue(context, 0), eraser = new_queue(context, 0);
    cl_mem canvas = new_buffer(context);
    clweave_name_queue(painter, "first thought");
    clweave_name_queue(painter, "painter");
    clweave_name_queue(eraser, "eraser");
    clweave_name_memory(canvas, "canvas");

    for (int frame = 0; frame < 2; frame++) {
        clweave_range_begin("whole frame");
        clweave_range_begin("brushwork");
        enqueue_fill(painter, canvas, 1, NULL, NULL);
        enqueue_fill(eraser, canvas, 0, NULL, NULL);
        clweave_range_end();
        CHECK(clFinish(painter));
        CHECK(clFinish(eraser));
        clweave_range_end();
    }

    /* The new buffer may get the old one's address, but not its name. */
    RELEASE(canvas);
    RELEASE(new_buffer(context));
    clweave_range_begin("closing down");
    RELEASE(painter);
    RELEASE(eraser);
    RELEASE(context);
    puts("painted");
    return 0;
}
