"""frames.py MODE: calls clFinish from many kinds of Python frame, and prints each stack as Python sees it."""

# ruff: noqa: ANN001, ANN002, ANN201, ANN202, ANN204, S102

import atexit
import ctypes
import json
import os
import sys
import threading

cl = ctypes.CDLL("libOpenCL.so.1")
holding_gil = ctypes.PyDLL("libOpenCL.so.1")
cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = ctypes.c_void_p
platform, device = ctypes.c_void_p(), ctypes.c_void_p()
cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
cl.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 1, ctypes.byref(device), None)
context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
queue = ctypes.c_void_p(cl.clCreateCommandQueue(context, device, ctypes.c_uint64(0), None))
stacks = {}


def noted():
    """Notes the caller's stack, and gives the queue."""
    frame, stack = sys._getframe(1), []
    while frame:
        code = frame.f_code
        stack.append(
            f"{code.co_filename}:{frame.f_lineno} {getattr(code, 'co_qualname', code.co_name)}"
        )
        frame = frame.f_back
    stacks.setdefault(threading.get_native_id(), []).append(stack)
    return queue


def finish(*_):
    cl.clFinish(noted())


class Object:
    def __init__(self):
        holding_gil.clFinish(noted())

    def __del__(self):
        cl.clFinish(noted())

    @property
    def größe(self):
        return [finish() for _ in range(2)]


class Name(str):
    pass


def generator():
    yield finish()
    yield cl.clFinish(noted())


def delegating():
    yield from generator()


async def inner():
    finish()


async def outer():
    await inner()


def drops_a_local():
    local = Object()
    return id(local)


def failing():
    try:
        raise ValueError
    except ValueError:
        finish()
    finally:
        finish(
            finish(),
            finish(),
        )


def run(text, file):
    exec(compile(text, file, "exec"))


def kinds():
    # Often enough for the interpreter to specialise its instructions.
    for _ in range(40):
        drops_a_local()
        list(delegating())
        sorted([1], key=finish)
    assert Object().größe
    next(outer().__await__(), None)
    failing()


def everything():
    kinds()
    # Each of these code objects takes the address of the last.
    for number in range(100):
        run("finish()", f"<text {number}>")
        run("\n" * number + "finish()", "<moving>")
        run("pass\n" + "\n" * number + "finish()", "<moving>")
        run(f"def f{number}(): finish()\nf{number}()", "<renamed>")
    for file in ["", ".", "/é.py", "/核.py", "/🐍.py"]:
        run("finish()", file)
    exec(compile("finish()", "", "exec").replace(co_filename=Name("<subclass>")))
    run("for _ in 1, 2:\n finish(" + "len(''), " * 200 + ")" + "\n" * 5000 + " finish()", "<long>")
    # Threads that run together get copies of the bytecode where there is no GIL.
    together = threading.Barrier(3)
    threads = [
        threading.Thread(target=lambda: (together.wait(), kinds(), together.wait()))
        for _ in range(3)
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]

    def tracer(*_):
        return tracer

    sys.settrace(tracer)
    failing()
    sys.settrace(None)
    atexit.register(finish)


def moved():
    with open("near.py", "w") as file:
        file.write("finish()\n")
    code = compile("finish()\n", "near.py", "exec")
    os.chdir("/")
    exec(code)


def recursive(depth=10):
    if depth == 0:
        return cl.clFinish(queue)
    recursive(depth - 1)
    recursive(depth - 1)


def daemons():
    def spin():
        started.release()
        while True:
            cl.clFinish(queue)

    started = threading.Semaphore(0)
    for _ in range(4):
        threading.Thread(target=spin, daemon=True).start()
        started.acquire()


def frameless():
    atexit.register(cl.clFinish, queue)


def verbose() -> None:
    wait = cl.clFinish
    wait(None)  # refused, on a line that names no OpenCL function and overflows 60 columns


def refused():
    finish()
    cl.clFinish(None)  # the refused call


atexit.register(lambda: print(json.dumps(stacks)))
globals()[sys.argv[1]]()
