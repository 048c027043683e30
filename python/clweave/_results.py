"""Results. Each prints as the command's text, and has the fields of the command's JSON."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ._command import Error

if TYPE_CHECKING:
    import pandas

#: A larger page would make a notebook slow to open and to save.
LARGEST_INLINE_PAGE = 8 << 20


class Table(list[dict[str, Any]]):
    """A list of rows, as the JSON has them."""

    def to_pandas(self) -> pandas.DataFrame:
        """The rows, with `place`, `file` and `line` in place of a `site`."""
        try:
            import pandas
        except ImportError as cause:
            raise Error("to_pandas needs pandas; run `pip install pandas`") from cause
        return pandas.DataFrame([_flat(row) for row in self]).convert_dtypes()


def _flat(row: Mapping[str, Any]) -> dict[str, Any]:
    flat = {key: value for key, value in row.items() if key not in ("site", "sites", "identity")}
    if "site" in row or "sites" in row:
        site: list[Mapping[str, Any]] = row.get("site") or next(iter(row.get("sites", [])), [])
        own: Mapping[str, Any] = next((frame for frame in site if "place" in frame), {})
        for key in ("place", "file", "line"):
            flat.setdefault(key, own.get(key))
    return flat


class Result:
    """What a command said. `data` is its JSON, whose fields are also attributes."""

    def __init__(self, data: dict[str, Any], text: str) -> None:
        self.data = data
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        # Not `self.data`, which is not there yet while a copy is made.
        fields = vars(self).get("data", {})
        if name not in fields:
            raise AttributeError(f"{type(self).__name__} has no {name}, only {', '.join(fields)}")
        value = fields[name]
        is_table = isinstance(value, list) and all(isinstance(row, dict) for row in value)
        return Table(value) if is_table else value

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.data})


class Advice(Result):
    """A change that is worth making."""

    #: Such as "remove-wait".
    cure: str
    #: The most that it could save.
    saving_ns: int
    #: What it should save, if the trace can tell.
    expected_ns: int | None


class Report(Result):
    """Where the time went."""

    span_ns: int
    counts: dict[str, int]
    verdict: dict[str, Any]
    #: Commands and waits, by your line.
    lines: Table
    #: Kernels and transfers, by name.
    commands: Table
    waits: Table
    queues: Table
    ranges: Table
    notes: list[str]

    @property
    def advice(self) -> list[Advice]:
        return [Advice(each, each["text"]) for each in self.data["advice"]]

    def to_pandas(self) -> pandas.DataFrame:
        """The table that `by` chose, or else that of lines."""
        name = next((name for name in ("kernels", "calls") if name in self.data), "lines")
        return Table(self.data[name]).to_pandas()


class Finding(Result):
    """One fault, such as a race."""

    #: Such as "race" or "use-after-release".
    kind: str
    #: "error", "warning" or "note".
    severity: str
    message: str
    help: str
    count: int

    @property
    def places(self) -> list[str]:
        """Where each call that takes part was made, such as "app.py:12"."""
        return [frame["place"] for site in self.data["sites"] for frame in site if "place" in frame]


class Check(Result, Sequence[Finding]):
    """The findings, worst first. There may be none because calls are missing, so see `passed`."""

    #: "passed", "passed-with-limits", "failed" or "incomplete".
    conclusion: str
    #: Why the trace could hide an error, if it could.
    gap: str | None
    #: What could not be checked.
    notes: list[str]

    def __init__(self, data: dict[str, Any], text: str) -> None:
        super().__init__(data, text)
        # A line of the program's own text never starts at the margin.
        texts = re.findall(r"^(?:error|warning|note)\[.*(?:\n.+)*", text, re.MULTILINE)
        self.findings = [Finding(*pair) for pair in zip(data["findings"], texts)]
        if len(self.findings) != len(data["findings"]):
            raise Error(f"check did not print the findings that its JSON has: {text}")

    @property
    def passed(self) -> bool:
        """Whether `clweave check` would exit with 0: no finding is an error, and there is no gap."""
        return self.conclusion.startswith("passed")

    def __len__(self) -> int:
        return len(self.findings)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | list[Finding]:
        return self.findings[index]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each finding."""
        return Table(self.data["findings"]).to_pandas()


class Timeline:
    """The timeline's page. A notebook shows it inline."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"The timeline is in {self.path}"

    def _repr_html_(self) -> str:
        if self.path.stat().st_size > LARGEST_INLINE_PAGE:
            return f"<p>{html.escape(repr(self))}. It is too large to show here.</p>"
        page = html.escape(self.path.read_text(encoding="utf-8"))
        return (
            '<div style="height: 640px; resize: vertical; overflow: hidden">'
            '<iframe title="clweave timeline" sandbox="allow-scripts" '
            f'style="width: 100%; height: 100%; border: 0" srcdoc="{page}"></iframe></div>'
        )
