"""Ranges, and names for queues and buffers."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast, overload

from ._shim import shim

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Named = TypeVar("_Named")


def _encoded(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a name must be a str, not {type(text).__name__}")
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


class Range:
    """A named stretch of one thread's work. Use it in `with`, or as a decorator."""

    __slots__ = ("_name",)

    def __init__(self, name: str | None) -> None:
        self._name = None if name is None else _encoded(name)

    def __enter__(self) -> None:
        if self._name is None:
            raise TypeError('a range in `with` needs a name, as in clweave.range("step")')
        shim.range_begin(self._name)

    def __exit__(self, *exception: object) -> None:
        shim.range_end()

    def __call__(self, function: _Function) -> _Function:
        named = self if self._name is not None else Range(function.__qualname__)
        if inspect.isasyncgenfunction(function):
            raise TypeError("clweave.range cannot decorate an async generator; use it inside")

        def plain(*arguments: object, **keywords: object) -> object:
            with named:
                return function(*arguments, **keywords)

        def generator(*arguments: object, **keywords: object) -> Generator[Any, Any, object]:
            return (yield from named._steps(function(*arguments, **keywords)))

        async def coroutine(*arguments: object, **keywords: object) -> object:
            return await named._steps(function(*arguments, **keywords).__await__())

        wrapper: Callable[..., object] = plain
        if inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.iscoroutinefunction(function):
            wrapper = coroutine
        return cast(_Function, functools.wraps(function)(wrapper))

    @types.coroutine
    def _steps(self, steps: Generator[Any, Any, object]) -> Generator[Any, Any, object]:
        """Gives each step a range, since the thread does other work between two."""
        resume: Callable[[Any], object] = steps.send
        given: object = None
        while True:
            try:
                with self:
                    made = resume(given)
            except StopIteration as end:
                return end.value
            try:
                resume, given = steps.send, (yield made)
            except BaseException as thrown:  # noqa: BLE001
                resume, given = steps.throw, thrown


@overload
def range(name: str | None = None) -> Range: ...
@overload
def range(name: _Function) -> _Function: ...
def range(name: str | _Function | None = None) -> Range | _Function:
    """Names a stretch of this thread's work, in `with` or as a decorator. Ranges nest.

    A decorator without a name takes the function's. Nothing happens when nothing is recording.
    """
    return Range(None)(name) if callable(name) else Range(name)


def name(subject: _Named, label: str) -> _Named:
    """Names one of PyOpenCL's queues, buffers, images or arrays, and gives it back.

    An array stands for the buffer that holds it. The name counts in later blocks too.
    """
    text, cl = _encoded(label), sys.modules.get("pyopencl")
    memory: Any = getattr(subject, "base_data", subject)
    if cl and isinstance(subject, cl.CommandQueue):
        shim.name_queue(subject.int_ptr, text)
    elif cl and isinstance(memory, cl.MemoryObjectHolder):
        shim.name_memory(memory.int_ptr, text)
    elif hasattr(memory, "svm_ptr"):
        shim.name_memory(memory.svm_ptr, text)
    # An empty array has no buffer.
    elif memory is not None or subject is None:
        raise TypeError(
            f"clweave.name takes PyOpenCL's queues, buffers and arrays, not {type(subject).__name__}"
        )
    return subject
