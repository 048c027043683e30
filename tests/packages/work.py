"""Two queues and a kernel, for the tests' programs."""

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
one, two = cl.CommandQueue(context), cl.CommandQueue(context)
source = "kernel void grow(global float *data) { data[get_global_id(0)] += 1; }"
grow = cl.Program(context, source).build().grow
host = np.ones(256, np.float32)


def buffer():
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)


def launch(count):
    data = buffer()
    for _ in range(count):
        grow(one, host.shape, None, data)
    one.finish()


def fill(queue, data):
    cl.enqueue_fill_buffer(queue, data, np.float32(2), 0, host.nbytes)
    queue.flush()


def finish():
    one.finish()
    two.finish()


def race():
    data = buffer()
    fill(one, data)
    fill(two, data)
    finish()


def commands(trace):
    return trace.report().counts["commands"]
