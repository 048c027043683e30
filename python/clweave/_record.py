"""Recording a block of this process."""

from __future__ import annotations

import atexit
import itertools
import os
import tempfile
import threading
from functools import cache
from pathlib import Path

from . import _command, _notebook
from ._command import Error, Option, StrPath
from ._shim import TOO_LATE, shim, temporary_folder
from ._trace import Trace


class Block:
    """A stretch of the shim's log, which is made of numbered parts. Blocks may overlap."""

    _lock = threading.RLock()
    #: Those whose parts are still needed.
    _held: set[Block] = set()  # noqa: RUF012

    def __init__(self) -> None:
        shim.require()
        self.pid = os.getpid()
        self._last: int | None = None
        with self._lock:
            self.first = shim.block_begin()
            if not self.first:
                raise Error(TOO_LATE)
            self._held.add(self)

    def end(self) -> int:
        """Ends it, if it is still open, and gives its last part."""
        if self._last is None:
            self._last = shim.block_end()
        return self._last

    @property
    def is_empty(self) -> bool:
        return self.end() < self.first

    def write(self, path: Path) -> Path:
        """Writes its trace, and says what name the file got."""
        return Path(self._pack(first=self.first, output=path))

    def write_after(self, earlier: Block, path: Path) -> tuple[Path, str | None]:
        """The same from an earlier block on. Also gives the time in it at which this one begins."""
        if earlier is self:
            return self.write(path), None
        printed = self._pack(first=earlier.first, time_of=self.first, output=path)
        time, _, name = printed.partition("\n")
        return Path(name), time

    def _pack(self, **options: Option) -> str:
        last, log = self.end(), shim.log()
        if log is None:
            raise Error(f"the logs cannot be written in {tempfile.gettempdir()}; set TMPDIR")
        cells = _notebook.save_cells(_cell_folder)
        flags = _command.flags({**options, "last": last, "cells": cells})
        return os.fsdecode(_command.output("pack", os.fsdecode(log), *flags)).removesuffix("\n")

    def release(self) -> None:
        """Lets its parts go."""
        with self._lock:
            self._held.discard(self)
            if self._last is not None and not shim.is_launched:
                shim.drop(min((block.first for block in self._held), default=self._last + 1))

    @classmethod
    def _forget_all(cls) -> None:
        cls._lock, cls._held = threading.RLock(), set()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Block._forget_all)


@cache
def _cell_folder() -> Path:
    folder = Path(temporary_folder("cells"))
    folder.mkdir(0o700)
    return folder


@cache
def _trace_folder(pid: int) -> Path:
    return Path(tempfile.mkdtemp(prefix="clweave-traces-"))


_numbers = itertools.count(1)


def new_path() -> Path:
    """A name among the temporary files. What is written there outlives the program."""
    return _trace_folder(os.getpid()) / f"{next(_numbers)}.clweave"


class Recording(Trace):
    """A block's trace. It can be read once the block has ended."""

    def __init__(self, path: StrPath | None = None) -> None:
        self._path = Path(path).expanduser().absolute() if path is not None else new_path()
        self._block: Block | None = None
        self._is_written = False

    def start(self) -> Recording:
        """Begins the block, where `with` does not fit."""
        if self._block is not None:
            raise Error("this recording has been started before; call clweave.record() again")
        shim.require()
        _command.output("pack", "--try", *_command.flags({"output": self.path}))
        atexit.register(self.stop)
        self._block = Block()
        return self

    def stop(self) -> Recording:
        """Ends the block, and writes its trace."""
        block = self._block
        # A child that was forked in the block leaves it too.
        if block is not None and block.pid == os.getpid() and not self._is_written:
            block.end()
            atexit.unregister(self.stop)
            super().__init__(block.write(self.path))
            self._is_written = True
            block.release()
        return self

    def __enter__(self) -> Recording:  # noqa: PYI034
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _file(self) -> Path:
        if not self._is_written:
            raise Error("this trace is not written yet; read it after its `with` block, or stop()")
        return super()._file()


def record(path: StrPath | None = None) -> Recording:
    """Records the OpenCL calls that all threads make during a `with` block.

    The trace goes to `path`, or else to a new file in the temporary folder. An exception in the
    block still leaves it.
    """
    return Recording(path)


def start() -> None:
    """Switches on the recording of `clweave record --paused`. Elsewhere it does nothing."""
    shim.start()


def stop() -> None:
    """Switches that recording off again."""
    shim.stop()
