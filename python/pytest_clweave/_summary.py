"""What is said and written once all tests have run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

import pytest

from . import _baseline

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter


class Outcome(TypedDict):
    """What one check found. It rides on the test's report, which xdist passes on."""

    #: Those that did not fail the test.
    errors: list[str]
    warnings: list[str]
    #: What could not be checked.
    limits: list[str]
    #: For a new baseline.
    entries: list[dict[str, Any]]
    hidden: int


SECTIONS: dict[Literal["warnings", "limits", "errors"], str] = {
    "warnings": "clweave's warnings, which --clweave-deny KIND makes errors",
    "limits": "what clweave could not check",
    "errors": "clweave's errors in tests that were skipped or expected to fail",
}


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._tests: dict[str, list[Outcome]] = {}
        self._of_baseline: str | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if outcome := getattr(report, "clweave", None):
            self._tests.setdefault(report.nodeid, []).append(outcome)

    def _outcomes(self) -> list[tuple[str, Outcome]]:
        """In one order, however the tests ran."""
        return [(test, each) for test in sorted(self._tests) for each in self._tests[test]]

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        options, folder = self._config.option, self._config.invocation_params.dir
        if not (name := options.clweave_write_baseline):
            return
        has_run = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        if not has_run or session.shouldfail or not self._tests:
            self._of_baseline = f"{name} was not written, since the run stopped or checked nothing"
            return
        kept = _baseline.read(folder / options.clweave_baseline) if options.clweave_baseline else []
        new = [entry for _, outcome in self._outcomes() for entry in outcome["entries"]]
        _baseline.write(folder / name, kept + new)
        self._of_baseline = f"wrote {_counted(len(kept + new), 'finding')} to {name}"

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        for key, title in SECTIONS.items():
            listed = [[test, *each[key]] for test, each in self._outcomes() if each[key]]
            if listed:
                terminalreporter.section(title)
            for lines in listed:
                terminalreporter.write_line("\n  ".join(lines))
        said = [f"checked {_counted(len(self._tests), 'test')} with OpenCL calls"]
        if not self._tests:
            said = ["no test made an OpenCL call in its own process, so nothing was checked"]
        if hidden := sum(outcome["hidden"] for _, outcome in self._outcomes()):
            said.append(f"{_counted(hidden, 'finding')} hidden")
        if self._of_baseline:
            said.append(self._of_baseline)
        terminalreporter.write_line("clweave: " + "; ".join(said))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
