"""Small pyopencl.array expressions, with a sum read back now and then. Prints microseconds a step."""

import sys
import time

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.tools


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
    start = time.perf_counter()
    run(steps)
    print(f"measured {(time.perf_counter() - start) / steps * 1e6:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
