"""A trace file, and the commands that read one."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _command, _notebook
from ._command import Error, Option, StrPath, flags
from ._results import Check, Report, Result, Table, Timeline

if TYPE_CHECKING:
    import pandas


def _both(command: str, *arguments: StrPath) -> tuple[dict[str, Any], str]:
    return _command.document(command, "--json", *arguments), _command.text(command, *arguments)


def _version(path: Path) -> tuple[int, int] | None:
    """What tells a file from a later one of its name. A folder of logs may grow."""
    try:
        found = path.stat()
    except OSError as cause:
        raise Error(f"cannot open {path}: {cause.strerror}") from None
    return None if path.is_dir() else (found.st_size, found.st_mtime_ns)


class Trace:
    """A trace. Each method is the command of that name, and takes its flags as keywords.

    So `check(allow=["leak"], from_="20ms")` is `clweave check --allow leak --from 20ms`.
    """

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path).expanduser().absolute()
        self._version = _version(self._path)

    @property
    def path(self) -> Path:
        """The trace's file."""
        return self._path

    def __repr__(self) -> str:
        return f"clweave.open({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    def _file(self) -> Path:
        if _version(self.path) != self._version:
            raise Error(
                f"{self.path} is now another trace, and this one may be {self.path.name}.old; "
                "give each block a path of its own or none, or use clweave.open for the new one"
            )
        return self.path

    def report(
        self, by: Literal["line", "kernel", "call"] | None = None, **options: Option
    ) -> Report:
        """Where the time went, and what to change. With `by`, one whole table."""
        return Report(*_both("report", self._file(), *flags({"by": by, **options})))

    def check(self, **options: Option) -> Check:
        """Races, released objects, unwritten memory and the like, each with its line."""
        check = Check(*_both("check", self._file(), *flags(options)))
        if check.gap is not None and not check:
            # Or an empty list would pass for a clean result.
            warnings.warn(f"clweave: {str(check).removeprefix('clweave: ')}", stacklevel=2)
        return check

    def why(self, command: str, **options: Option) -> Result:
        """What held a command up. Give its name, its line or its id."""
        return Result(*_both("why", self._file(), command, *flags(options)))

    def whatif(self, **options: Option) -> Result:
        """The time with `scale={"blur": 0.5}`, or `without_wait="app.py:12"`."""
        return Result(*_both("whatif", self._file(), *flags(options)))

    def view(self, path: StrPath | None = None, **options: Option) -> Timeline:
        """Writes the timeline, by default beside the trace.

        A notebook shows the result inline. Elsewhere a browser opens, unless `no_open` is true.
        """
        page = Path(path).expanduser().absolute() if path else self.path.with_suffix(".html")
        options = {"output": page, "no_open": _notebook.shows_html(), **options}
        _command.output("view", self._file(), *flags(options))
        return Timeline(page)

    def export(self, path: StrPath, **options: Option) -> Path:
        """Writes the trace for another tool. The ending of `path`, such as .pftrace, says which."""
        _command.output("export", self._file(), *flags({"output": path, **options}))
        return Path(path)

    def table(self, name: str, **options: Option) -> Table:
        """One list of the JSON export, such as "commands", "calls" or "edges"."""
        export = _command.document("export", self._file(), "--format=json", *flags(options))
        names = [key for key, rows in export.items() if isinstance(rows, list) and key != "notes"]
        if name not in names:
            raise Error(f"a trace has no table {name!r}, only {', '.join(names)}")
        return Table(export[name])

    def to_pandas(self, table: str = "commands", **options: Option) -> pandas.DataFrame:
        """The same, for pandas."""
        return self.table(table, **options).to_pandas()


def open(path: StrPath = "trace.clweave") -> Trace:
    """A trace from an earlier block, or from `clweave record`."""
    return Trace(path)


def diff(
    old: StrPath | Iterable[StrPath], new: StrPath | Iterable[StrPath], **options: Option
) -> Result:
    """What changed between two traces, or between two lists of repeated runs."""

    def files(side: StrPath | Iterable[StrPath]) -> list[StrPath]:
        traces = [side] if isinstance(side, (str, os.PathLike)) else side
        return [each._file() if isinstance(each, Trace) else each for each in traces]

    return Result(*_both("diff", *flags({"old": files(old), "new": files(new), **options})))
