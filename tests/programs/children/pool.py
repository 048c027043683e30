"""Three workers, started by the method named, make 2, 4 and 6 commands; the parent makes none."""

import multiprocessing
import sys


def work(rounds: int) -> None:
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
    received = bytearray(4)
    for _ in range(rounds):
        cl.enqueue_copy(queue, buffer, b"data")
        cl.enqueue_copy(queue, received, buffer)
    assert received == b"data"


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(3, maxtasksperchild=1) as pool:
        pool.map(work, [1, 2, 3], chunksize=1)
    print("done")
