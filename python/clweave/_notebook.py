"""What differs inside IPython, without importing it elsewhere."""

from __future__ import annotations

import json
import linecache
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _shell() -> Any:  # noqa: ANN401
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def shows_html() -> bool:
    """Whether this is a notebook's kernel."""
    return hasattr(_shell(), "kernel")


def save_cells(folder: Callable[[], Path]) -> Path | None:
    """Writes each cell to a file named as IPython shows it, such as `In[3]`.

    Gives a JSON file that leads to those from the names in the cells' frames.
    """
    name_of = getattr(getattr(_shell(), "compile", None), "format_code_name", None)
    if name_of is None:
        return None
    paths = {}
    for file in list(linecache.cache):
        if name := name_of(file):
            path = folder() / name[1]
            path.write_bytes("".join(linecache.getlines(file)).encode(errors="replace"))
            paths[file] = str(path)
    index = folder() / "cells.json"
    index.write_text(json.dumps(paths))
    return index
