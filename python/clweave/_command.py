"""Runs the `clweave` command that came with this package. All analysis is done there."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Union

StrPath = Union[str, "os.PathLike[str]"]
#: The value of one of the command's flags. A list repeats the flag, and a dict gives `KEY=VALUE`.
Option = Union[None, bool, float, StrPath, Iterable[StrPath], Mapping[str, float]]


class Error(Exception):
    """Something that clweave could not do. The message gives the cause and the cure."""

    __module__ = "clweave"


@cache
def executable() -> Path:
    """The command's path. It is not taken from PATH, which may lack it or have another version."""
    site = Path(__file__).absolute().parent.parent
    # `pip --target`; an environment, `--user` or `--prefix`; an editable install.
    folders = [site / "bin", Path(os.path.normpath(site / "../../../bin"))]
    folders.append(Path(sysconfig.get_path("scripts")))
    for folder in folders:
        path = folder / ("clweave.exe" if sys.platform == "win32" else "clweave")
        if os.path.isfile(path):
            return path
    raise Error(
        f"the clweave command is in none of {', '.join(map(str, folders))}; "
        "install the package again, with pip's --force-reinstall"
    )


def flags(options: Mapping[str, Option]) -> Iterator[str]:
    """`from_="1s"` as `--from=1s`, and `keep_order=True` as `--keep-order`."""
    for name, value in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={each}" for key, each in value.items())
        elif isinstance(value, (str, os.PathLike)):
            yield f"{flag}={os.fspath(value)}"
        elif isinstance(value, Iterable):
            yield from (f"{flag}={os.fspath(each)}" for each in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def _run(arguments: Sequence[StrPath], stderr: int) -> subprocess.CompletedProcess[bytes]:
    environment = {**os.environ, "NO_COLOR": "1"}
    # Under `clweave record`, this is no part of the program.
    environment.pop("CLWEAVE_OUTPUT", None)
    try:
        return subprocess.run(
            [executable(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=environment,
            check=False,
        )
    except OSError as cause:
        raise Error(f"cannot run {executable()}: {cause.strerror}") from cause


def _failure(done: subprocess.CompletedProcess[bytes]) -> Error:
    said = done.stderr.decode(errors="replace").strip().removeprefix("clweave: ")
    # The rest is about typing in a shell.
    said = said.partition("\n\nUsage:")[0].partition("\n\nFor more information")[0]
    return Error(said or f"clweave {done.args[1]} ended with status {done.returncode}")


def output(*arguments: StrPath) -> bytes:
    """What a command that must succeed writes to standard output."""
    done = _run(arguments, subprocess.PIPE)
    if done.returncode != 0:
        raise _failure(done)
    return done.stdout


def document(*arguments: StrPath) -> dict[str, Any]:
    """A command's JSON. Its status does not count, since a check that fails has a result too."""
    done = _run(arguments, subprocess.PIPE)
    try:
        return dict(json.loads(done.stdout))
    except ValueError:
        raise _failure(done) from None


def text(*arguments: StrPath) -> str:
    """What a terminal would show of a command, its warnings and notes included."""
    return _run(arguments, subprocess.STDOUT).stdout.decode(errors="replace").removesuffix("\n")
