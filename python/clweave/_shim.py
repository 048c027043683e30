"""Loads the shim into this process, paused, unless `clweave record` has put it there."""

from __future__ import annotations

import atexit
import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_uint64, c_void_p
from typing import Any

from . import _command
from ._command import Error

TOO_LATE = (
    "OpenCL was in use before clweave was imported, so its queues and kernels were not seen. "
    "Put `import clweave` before the first OpenCL call, such as pyopencl.get_platforms() or the "
    "one in `import openmm`. In a notebook, restart the kernel and run `%load_ext clweave` first"
)


def _nothing(*arguments: object) -> None:
    pass


class Shim:
    """The shim's exports. An import never fails, so if it is not there they do nothing."""

    def __init__(self) -> None:
        self.range_begin: Callable[[bytes], None] = _nothing
        self.range_end: Callable[[], None] = _nothing
        self.name_queue: Callable[[int, bytes], None] = _nothing
        self.name_memory: Callable[[int, bytes], None] = _nothing
        self.start: Callable[[], None] = _nothing
        self.stop: Callable[[], None] = _nothing
        #: Whether a recording of the whole program owns the logs and the settings.
        self.is_launched = bool(os.environ.get("CLWEAVE_OUTPUT"))
        self._refusal: str | None = None
        try:
            self._load()
        except (Error, OSError) as error:
            self._refusal = str(error)

    def _load(self) -> None:
        if sys.platform != "linux":
            raise Error("a block can be recorded only on Linux; use `clweave record` here")
        self._library = ctypes.CDLL(None)
        if not hasattr(self._library, "clweave_shim_range_begin"):
            path = os.fsdecode(_command.output("shim-path").rstrip(b"\n"))
            self._library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
            if not self._export("attach", c_bool)():
                raise Error(TOO_LATE)
        # These keep the GIL, which another thread would be slow to give back.
        quick = ctypes.PyDLL(None)
        self.range_begin = self._export("range_begin", None, c_char_p, library=quick)
        self.range_end = self._export("range_end", None, library=quick)
        self.name_queue = self._export("name_queue", None, c_void_p, c_char_p, library=quick)
        self.name_memory = self._export("name_memory", None, c_void_p, c_char_p, library=quick)
        self.block_begin: Callable[[], int] = self._export("block_begin", c_uint64)
        self.block_end: Callable[[], int] = self._export("block_end", c_uint64)
        self.log: Callable[[], bytes | None] = self._export("log", c_char_p)
        self.drop: Callable[[int], None] = self._export("drop", None, c_uint64)
        self._configure = self._export("configure", c_int, c_char_p, c_char_p)
        if self.is_launched:
            self.start, self.stop = self._export("start", None), self._export("stop", None)
            if not os.environ.get("CLWEAVE_START"):
                self.configure("CLWEAVE_START", "recording")
        elif self.configure("CLWEAVE_START", "paused"):
            self.configure("CLWEAVE_OUTPUT", temporary_folder("logs"))

    def _export(
        self, name: str, result: type | None, *arguments: type, library: ctypes.CDLL | None = None
    ) -> Callable[..., Any]:
        try:
            function = (library or self._library)[f"clweave_shim_{name}"]
        except AttributeError:
            raise Error(
                f"this program was started by another version of clweave; use {_command.executable()}"
            ) from None
        function.restype, function.argtypes = result, arguments
        return function

    def configure(self, name: str, value: str) -> bool:
        """Sets a variable of the shim's, which no child inherits. False if that comes too late."""
        return bool(self._configure(name.encode(), os.fsencode(value)) == 0)

    def require(self) -> None:
        """Says why this process cannot be recorded, if it cannot."""
        if self._refusal is not None:
            raise Error(self._refusal)


def temporary_folder(purpose: str) -> str:
    """A new name for a folder, which is removed when this process exits."""
    name, owner = f"clweave-{purpose}-{os.urandom(8).hex()}", os.getpid()
    folder = os.path.join(tempfile.gettempdir(), name)

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return folder


shim = Shim()
