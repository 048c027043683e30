"""Records each test, and has `clweave check` judge it."""

from __future__ import annotations

import os
import shlex
from collections import deque
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import pytest

from clweave import Check, Error, _command
from clweave._command import Option
from clweave._record import Block, new_path
from clweave._shim import shim

from . import _baseline
from ._summary import Outcome

#: Those of `clweave check -- PROGRAM`.
DEEP_OPTIONS = {
    "CLWEAVE_KERNEL_ARG_INFO": "1",
    "CLWEAVE_STACKS": "full",
    "CLWEAVE_TIMING": "all",
    "CLWEAVE_WATCH_HOST_DATA": "1",
}
#: For how many checks a command that nothing waited for is remembered.
MEMORY = 16
#: How the notes begin that follow from checking a test by itself. The manual has those limits.
USUAL_NOTES = ("the trace holds only", "only the chosen window", "the program enqueued no command")


def prepare() -> None:
    try:
        shim.require()
    except Error as error:
        cure = "If a plugin calls OpenCL as it loads, give `-p pytest_clweave.early` first"
        raise pytest.UsageError(f"--clweave: {error}. {cure}") from None
    for name, value in DEEP_OPTIONS.items():
        if not os.environ.get(name):
            shim.configure(name, value)


class Checker:
    """Checks a test's setup and body together, and then its teardown."""

    def __init__(self, config: pytest.Config) -> None:
        prepare()
        options, folder = config.option, config.invocation_params.dir
        self._fails_tests = not options.clweave_write_baseline
        self._options: dict[str, Option] = {
            "allow": options.clweave_allow,
            "deny": options.clweave_deny,
            "baseline": options.clweave_baseline and folder / options.clweave_baseline,
        }
        #: The blocks since the last one that left no command running.
        self._earlier: deque[Block] = deque()
        try:
            if options.clweave_write_baseline:
                _baseline.check_path(folder / options.clweave_write_baseline)
            self._block = Block()
            # On an empty trace, so that a wrong option stops the run before any test.
            trace = self._block.write(new_path())
            try:
                _command.document("check", "--json", trace, *_command.flags(self._options))
            finally:
                trace.unlink()
        except Error as error:
            raise pytest.UsageError(f"--clweave: {error}") from None
        self._block.release()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        # So that the calls of a test's threads are not lost between two blocks.
        whole = Block()
        whole.release()
        self._block = Block()
        yield
        for block in (self._block, whole):
            block.end()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        outcome, failure = None, None
        if call.when != "setup":
            try:
                outcome, failure = self._check(item)
            except Error as error:
                failure = f"clweave could not check this test: {error}"
        # Failing it here, and not in the report, lets `xfail` and other plugins see that.
        has_failed = call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception)
        if failure and not has_failed:
            call.excinfo = _failed(failure)
        report = (yield).get_result()
        if failure and failure not in report.longreprtext:
            report.sections.append(("clweave", failure))
        if outcome:
            # pytest shows nothing of a test that was skipped or was expected to fail.
            if report.failed:
                outcome["errors"] = []
            report.clweave = outcome

    def _check(self, item: pytest.Item) -> tuple[Outcome | None, str | None]:
        block = self._block
        block.end()
        self._block = Block()
        if block.is_empty:
            block.release()
            return None, None
        self._earlier.append(block)
        trace, since = block.write_after(self._earlier[0], new_path())
        options = {**self._options, "from": since}
        flags = [*_command.flags(options), *_command.flags({"allow": _allowed(item)})]
        data = _command.document("check", "--json", trace, *flags)
        while len(self._earlier) > (MEMORY if data.get("unawaited") else 0):
            self._earlier.popleft().release()
        return self._judge(data, trace, flags)

    def _judge(
        self, data: dict[str, Any], trace: Path, flags: list[str]
    ) -> tuple[Outcome, str | None]:
        has_gap = data["gap"] not in (None, "no-calls")
        fails = has_gap or (self._fails_tests and data["conclusion"] == "failed")
        findings = data["findings"]
        errors = [_headline(each) for each in findings if each["severity"] == "error"]
        notes = data["notes"] if data["gap"] != "no-calls" else []
        outcome = Outcome(
            errors=errors if self._fails_tests else [],
            limits=[note for note in notes if not note.startswith(USUAL_NOTES)],
            warnings=[_headline(each) for each in findings if each["severity"] == "warning"],
            entries=[] if self._fails_tests else [_baseline.entry(each) for each in findings],
            hidden=len(data["hidden"]),
        )
        if not fails:
            trace.unlink()
            return outcome, None
        check = Check(data, _command.text("check", trace, *flags))
        return outcome, f"{check}\nThe timeline: clweave view {shlex.quote(str(trace))}"


def _allowed(item: pytest.Item) -> list[str]:
    """The kinds in a test's markers, given one by one or in a list."""
    given = [each for mark in item.iter_markers("clweave_allow") for each in mark.args]
    lists = [each if isinstance(each, (list, tuple, set)) else [each] for each in given]
    return [str(kind) for kinds in lists for kind in kinds]


def _headline(finding: Mapping[str, Any]) -> str:
    frames = [frame for site in finding["sites"] for frame in site if "place" in frame]
    places = ", ".join(dict.fromkeys(frame["place"] for frame in frames))
    return f"{finding['severity']}[{finding['kind']}]: {finding['message']} ({places})"


def _failed(message: str) -> pytest.ExceptionInfo[BaseException]:
    try:
        pytest.fail(message, pytrace=False)
    except pytest.fail.Exception:
        return pytest.ExceptionInfo.from_current()
