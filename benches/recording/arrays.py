"""Small pyopencl.array expressions, with a sum read back now and then.

Prints the microseconds of a step: in the quickest batch, and on average.
"""

import sys
import time

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.tools

BATCHES = 12


def main(steps: int) -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    start_values = np.linspace(0, 1, 4096, dtype=np.float32)

    def run(count: int) -> None:
        position = cl.array.to_device(queue, start_values, allocator=pool)
        speed = cl.array.zeros_like(position)
        for step in range(count):
            speed = speed - position * np.float32(0.01)
            position = position + speed * np.float32(0.01)
            if step % 50 == 0:
                cl.array.sum(position).get()
        queue.finish()

    run(steps // 15)
    batch, lengths = steps // BATCHES, []
    for _ in range(BATCHES):
        start = time.perf_counter()
        run(batch)
        lengths.append((time.perf_counter() - start) / batch * 1e6)
    print(f"measured {min(lengths):.2f} {sum(lengths) / BATCHES:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
