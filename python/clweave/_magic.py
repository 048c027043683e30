"""`%%clweave`."""

from __future__ import annotations

import argparse
import ast
import shlex
from typing import Any, NoReturn

from IPython.core import magic
from IPython.core.error import UsageError
from IPython.display import display

from . import _notebook
from ._command import Error
from ._record import Recording


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage()}")


_PARSER = _Parser(prog="%%clweave", add_help=False)
_PARSER.add_argument("variable", nargs="?")
_PARSER.add_argument("-o", "--output", metavar="TRACE")
_PARSER.add_argument("--by", choices=["line", "kernel", "call"])
_PARSER.add_argument("--no-timeline", action="store_true")


@magic.magics_class
class Magics(magic.Magics):
    @magic.no_var_expand
    @magic.cell_magic
    def clweave(self, line: str, cell: str) -> object:
        """Records this cell, and shows its report, its findings and its timeline.

        %%clweave [VARIABLE] [-o TRACE] [--by line|kernel|call] [--no-timeline]

        VARIABLE gets the trace, and TRACE is the file to keep it in.
        """
        shell: Any = self.shell
        options = _PARSER.parse_args(shlex.split(shell.var_expand(line), comments=True))
        if options.variable and not options.variable.isidentifier():
            raise UsageError(f"{options.variable} is no variable's name; give a file after -o")
        compiled = _compile(shell, f"%%clweave {line}".rstrip(), cell)
        try:
            trace = Recording(options.output).start()
        except Error as error:
            raise UsageError(str(error)) from None
        try:
            return run_cell(compiled, shell.user_global_ns, shell.user_ns)
        finally:
            trace.stop()
            if options.variable:
                shell.user_ns[options.variable] = trace
            _show(trace, options)


def _compile(shell: Any, heading: str, cell: str) -> list[Any]:  # noqa: ANN401
    """The cell's statements and its last expression, with their lines as the editor numbers them."""
    code = shell.transform_cell(cell)
    # IPython drops blank lines at the top.
    blank = cell[: len(cell) - len(cell.lstrip())].count("\n")
    code = f"# {heading}\n" + "\n" * blank + code
    number = len(shell.history_manager.input_hist_raw) - 1
    file = shell.compile.cache(code, number, raw_code=code)
    tree = shell.compile.ast_parse(code, filename=file)
    shows_value = _shows_value(tree, code)
    tree = shell.transform_ast(tree)
    last = tree.body.pop() if shows_value and isinstance(tree.body[-1], ast.Expr) else None
    compiled = [shell.compile(tree, file, "exec")]
    return compiled + ([shell.compile(ast.Expression(last.value), file, "eval")] if last else [])


def _shows_value(tree: ast.Module, code: str) -> bool:
    """As in any cell, a last `;` hides it. IPython does that for magics only since 8.10."""
    if not tree.body:
        return False
    last = tree.body[-1]
    line = code.encode().splitlines()[(last.end_lineno or 0) - 1]
    return not line[last.end_col_offset :].lstrip().startswith(b";")


def run_cell(compiled: list[Any], globals: dict[str, Any], locals: dict[str, Any]) -> object:
    """Stacks end here, by this function's name: see `RUNNERS` in src/place/owner.rs."""
    return [eval(part, globals, locals) for part in compiled][-1]


def _show(trace: Recording, options: argparse.Namespace) -> None:
    report = trace.report(options.by)
    print(report)
    if report.findings:
        print(f"\n{trace.check()}")
    if report.counts["commands"] and _notebook.shows_html() and not options.no_timeline:
        display(trace.view())  # type: ignore[no-untyped-call, unused-ignore]
