"""Profile and check the OpenCL calls of a block of Python.

    import clweave  # before the first OpenCL call

    with clweave.record() as trace:
        ...
    print(trace.report())
    print(trace.check())

In a notebook, `%load_ext clweave` and `%%clweave`; for tests, `pytest --clweave`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._annotate import name
from ._annotate import range as range
from ._command import Error
from ._record import Recording, record, start, stop
from ._results import Advice, Check, Finding, Report, Result, Table, Timeline
from ._trace import Trace, diff
from ._trace import open as open

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

# Without `open` and `range`, which `import *` would put over Python's own.
__all__ = [
    "Advice",
    "Check",
    "Error",
    "Finding",
    "Recording",
    "Report",
    "Result",
    "Table",
    "Timeline",
    "Trace",
    "diff",
    "name",
    "record",
    "start",
    "stop",
]


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Adds `%%clweave`. IPython calls this for `%load_ext clweave`."""
    from ._magic import Magics

    shell.register_magics(Magics)
