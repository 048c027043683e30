"""Writes a baseline, in the form that `clweave check --baseline` reads."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clweave import Error


def entry(finding: Mapping[str, Any]) -> dict[str, Any]:
    """All that a baseline needs of a finding. It has no path of this machine."""
    return {key: finding[key] for key in ("kind", "severity", "message", "identity")}


def read(path: Path) -> list[dict[str, Any]]:
    # From bytes, `json` follows a byte-order mark as clweave does.
    saved = json.loads(path.read_bytes())
    return [entry(each) for each in saved.get("baseline", []) + saved["findings"]]


def check_path(path: Path) -> None:
    """Fails now, and not after the tests, if the file cannot be written or is something else."""
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        if path.exists() and path.stat().st_size:
            read(path)
    except OSError as cause:
        raise Error(f"cannot write {path}: {cause.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Error(f"{path} is not a baseline, so it is not replaced; give another name") from None


def write(path: Path, entries: list[dict[str, Any]]) -> None:
    fresh = path.with_name(f"{path.name}.{os.getpid()}.part")
    fresh.write_text(json.dumps({"findings": entries}, indent=1) + "\n")
    fresh.replace(path)
