/* Independent batches are uploaded and computed on one in-order queue, so no upload overlaps a
 * kernel. The mended form uploads on a second queue. Advice: run-together. */
#include "slow.h"

enum { SIZE = 64 << 20, BATCHES = 24 };

int main(int argc, char **argv)
{
    cl_context context = new_context();
    cl_command_queue compute = new_queue(context, 0);
    cl_command_queue upload = has_mode(argc, argv, "mended") ? new_queue(context, 0) : compute;
    Churn churn = build_churn(context, compute);
    char *data = malloc(SIZE + BATCHES);
    for (int i = 0; i < SIZE + BATCHES; i++)
        data[i] = i * 7;
    cl_mem slots[2];
    cl_event written[BATCHES], ran[BATCHES];
    for (int s = 0; s < 2; s++) {
        slots[s] = sized_buffer(context, CL_MEM_COPY_HOST_PTR, SIZE, data);
        read_first(compute, slots[s], NULL);
    }
    double began = now_ms();
    for (int b = 0; b < BATCHES; b++) {
        CHECK(clEnqueueWriteBuffer(upload, slots[b % 2], CL_FALSE, 0, SIZE, data + b, b > 1,
                                   b > 1 ? &ran[b - 2] : NULL, &written[b]));
        CHECK(clFlush(upload));
        enqueue_churn(compute, churn, slots[b % 2], 15, written[b], &ran[b]);
        CHECK(clFlush(compute));
    }
    read_first(compute, slots[1], NULL);
    print_loop(now_ms() - began);
}
