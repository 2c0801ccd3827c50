"""Results to standard output or a file, notices to standard error."""

import shlex
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from agreekit._util.text import count, printable, quote
from agreekit._util.writing import refuse_input_as_output
from agreekit.cli import streams
from agreekit.cli.asking import DIALOGUE
from agreekit.cli.options import COMMON, OUTPUT, Choices, Signed
from agreekit.messages.errors import AgreementError, collected, refuse_unused
from agreekit.messages.notices import Notice
from agreekit.messages.syntax import ON_COMMAND_LINE, arguments
from agreekit.output.formats import CSV, FORMATS, JSON, TEXT, Format, format_of
from agreekit.output.formats.plain import as_text, notice_line
from agreekit.reading.formats.paths import files_of
from agreekit.reading.layout import NO_OPTIONS
from agreekit.reading.study_file import is_study_file, opened
from agreekit.results.calls import made_with, without_folders
from agreekit.results.report import Report

# The remedies of these errors are whole readings, which get a line each so that they can be pasted.
_REMEDY_PER_LINE = ("unclear-layout", "several-variables", "several-sheets")
TYPED: ContextVar[Sequence[str]] = ContextVar("typed", default=())


class BelowThresholdError(Exception):
    """The result has been printed, and falls short of `fail_under` or `require_pass`."""


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True, frozen=True)
class Output:
    output: Annotated[
        str | None,
        Parameter(
            name=["--output", "-o"],
            group=COMMON,
            help=f"Write to this file. Its extension gives the format: {', '.join(FORMATS)}.",
        ),
    ] = None
    json: Annotated[bool, Parameter(help="Print strict JSON.")] = False
    csv: Annotated[bool, Parameter(help="Print a table as CSV.")] = False
    fail_under: Annotated[
        float | None, Signed, Parameter(help="Exit with status 3 if a headline estimate is below this or undefined.")
    ] = None

    @property
    def format(self) -> Format:
        if self.json and self.csv:
            raise AgreementError("`json` does not go with `csv`. Leave one out.", code="bad-option")
        by_name = TEXT if self.output is None else format_of(self.output)
        chosen = JSON if self.json else CSV if self.csv else by_name
        if by_name not in (TEXT, chosen):
            raise AgreementError(
                f"The name {quote(self.output)} asks for another format than `{'json' if self.json else 'csv'}`. "
                "Leave out that option, or choose another name.",
                code="bad-option",
            )
        return chosen

    def check(self, files: tuple[str, ...], how: Choices | None = None) -> Format:
        """Call this before any work is done."""
        if self.output is not None:
            guard_inputs(self.output, files, how)
        return self.format

    def emit(self, report: Report, table: str | None = None) -> None:
        chosen, headlines = self.format, report.headlines
        if not headlines:
            refuse_unused("results with an estimate", fail_under=self.fail_under)
        if table is not None or chosen is CSV:
            report = report.only(table)
        on_saving: list[Notice] = []
        if self.output is not None:
            with collected() as on_saving:
                chosen.save(replace(report, made_with=made_with(as_typed())), self.output, ON_COMMAND_LINE)
        elif chosen is TEXT:
            streams.show(as_text(report, on_screen=True) + "\n")
        else:
            streams.show(str(chosen.render(report, ON_COMMAND_LINE)))
        tell_notices([*report.notices, *on_saving])
        self.require(headlines)

    def require(self, headlines: tuple[float, ...]) -> None:
        if self.fail_under is not None and (short := sum(not value >= self.fail_under for value in headlines)):
            raise BelowThresholdError(
                f"{count(short, 'estimate')} of {len(headlines):,} did not reach {self.fail_under:g}."
            )


def as_typed() -> str:
    """The running command, with any answers given on the terminal, and with no folder in its paths."""
    dialogue = DIALOGUE.get()
    answers = [word for answer in (dialogue.answers if dialogue else ()) for word in arguments(answer)]
    return shlex.join(["agreekit", *TYPED.get(), *answers])


def _without_folders(word: str, paths: Iterable[str]) -> str:
    """A path may be a whole word, or follow an option's letter or an = sign."""
    for path in paths:
        if word in (path, f"-o{path}") or word.endswith(f"={path}"):
            return word.removesuffix(path) + without_folders(path)
    return word


def guard_inputs(path: str, files: tuple[str, ...], how: Choices | None) -> None:
    """Before a file is written: it may not be an input, and the command that it records may not name folders."""
    matrices = how.matrices if how else []
    TYPED.set([_without_folders(word, [path, *files, *matrices]) for word in TYPED.get()])
    given = files_of(files) if files else []
    named = [file for one in given if is_study_file(one) and len(given) == 1 for file in opened(one, NO_OPTIONS)[0]]
    refuse_input_as_output(path, [*given, *named, *map(Path, matrices)])


def tell_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        streams.tell(notice_line(notice, ON_COMMAND_LINE))


def tell_error(error: Notice) -> None:
    if error.code in _REMEDY_PER_LINE:
        first, remedies = error.finding(ON_COMMAND_LINE), [remedy.text(ON_COMMAND_LINE) for remedy in error.remedies]
    else:
        first, remedies = error.text(ON_COMMAND_LINE), []
    streams.tell("\n  ".join(map(printable, [f"Error: {' '.join(first.splitlines())}", *remedies])))
