"""`pytest --clweave`. pytest imports this in every run, so it leaves `clweave` alone until asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("clweave", "checking OpenCL calls with clweave")
    group.addoption(
        "--clweave",
        action="store_true",
        help="fail each test in which `clweave check` finds an error, such as a race",
    )
    group.addoption("--clweave-baseline", metavar="FILE", help="hide the findings in this file")
    group.addoption(
        "--clweave-write-baseline",
        metavar="FILE",
        help="write the findings to this file, and fail no test for them",
    )
    group.addoption(
        "--clweave-allow",
        metavar="KIND[@PATTERN]",
        action="append",
        default=[],
        help="hide a kind of finding, everywhere or at some places",
    )
    group.addoption(
        "--clweave-deny",
        metavar="KIND",
        action="append",
        default=[],
        help="make a kind of finding an error, such as possible-race",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # Before any conftest.py can call OpenCL.
    options = early_config.known_args_namespace
    if options.clweave or options.clweave_write_baseline:
        from ._checker import prepare

        prepare()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "clweave_allow(*kinds): with --clweave, hide these findings: KIND[@PATTERN]"
    )
    if config.option.clweave or config.option.clweave_write_baseline:
        from ._checker import Checker
        from ._summary import Summary

        config.pluginmanager.register(Checker(config), "clweave-checker")
        # A worker of xdist's sends its reports to the process that has the terminal.
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(Summary(config), "clweave-summary")


def pytest_terminal_summary(terminalreporter: TerminalReporter, config: pytest.Config) -> None:
    # No error, since `addopts` may hold these for the runs that are checked.
    options = config.option
    is_set_up = options.clweave_baseline or options.clweave_allow or options.clweave_deny
    if is_set_up and not config.pluginmanager.has_plugin("clweave-checker"):
        terminalreporter.write_line("clweave: nothing was checked, since --clweave was not given")
