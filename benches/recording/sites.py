"""Sets a kernel's argument from five Python frames, and prints the ns for each call of the quickest batch."""

import time

import pyopencl as cl

BATCHES, BATCH = 100, 2000

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
kernel = cl.Program(context, "kernel void tiny(global int *v) { v[0] = 1; }").build().tiny
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)


def level5() -> float:
    start = time.thread_time_ns()
    for _ in range(BATCH):
        kernel.set_arg(0, buffer)
    return (time.thread_time_ns() - start) / BATCH


def level4() -> float:
    return level5()


def level3() -> float:
    return level4()


def level2() -> float:
    least = float("inf")
    for _ in range(BATCHES):
        least = min(least, level3())
    return least


print(level2())
