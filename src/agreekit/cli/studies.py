"""The commands that take a whole study."""

import csv
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit._util.text import printable
from agreekit._util.writing import write_whole
from agreekit.analyses.inspection import inspection_of
from agreekit.cli import streams
from agreekit.cli.asking import finish_dialogue, may_overwrite
from agreekit.cli.input import Input
from agreekit.cli.options import OUTPUT, Benchmark, By, Choices, Files, Generalize, Level, columns, one_table
from agreekit.cli.printing import Output, as_typed, guard_inputs, tell_notices
from agreekit.messages.errors import collected
from agreekit.messages.syntax import ON_COMMAND_LINE
from agreekit.output.formats import CSV, TEXT
from agreekit.reading.study_file import is_study_file
from agreekit.results.pictures import NO_GLYPHS
from agreekit.results.report import Report, Table


def table(
    *files: Files,
    by: By = None,
    how: Choices = Choices(),
    source: Input = Input(),
    level: Level = 0.95,
    generalize: Generalize = False,
    benchmark: Benchmark = None,
    table: Annotated[
        str | None, one_table("rows", "tests (with --by)", "differences (with conditions)", "means")
    ] = None,
    output: Output = Output(),
) -> None:
    """The agreement on each variable of a study, with a coefficient that suits its scale."""
    output.check(files, how)
    study, options = source.study(files, by), how.keywords()
    result = ak.table(study, by=columns(by), level=level, generalize=generalize, benchmark=benchmark, **options)
    output.emit(result.to_report(), table)


def inspect(
    *files: Files,
    source: Input = Input(),
    table: Annotated[str | None, one_table("columns", "readings", "design")] = None,
    output: Output = Output(),
) -> None:
    """How a file is read: what each column is taken for, and why. With -o study.toml, save that as a study file."""
    if output.output is not None and is_study_file(output.output):
        guard_inputs(output.output, files, None)
        study = source.study(files, None)
        study.save(output.output, overwrite=not source.no_input and may_overwrite(output.output))
        finish_dialogue()
        streams.show(printable(f"Wrote {output.output}" + (f": {study.design}" if study.design else "")) + "\n")
        tell_notices(study.notices)
        return
    output.check(files)
    output.emit(inspection_of(*source.opened(files)).to_report(ON_COMMAND_LINE), table)


def report(
    *files: Files,
    by: By = None,
    how: Choices = Choices(),
    source: Input = Input(),
    level: Level = 0.95,
    generalize: Generalize = False,
    benchmark: Benchmark = None,
    title: Annotated[str | None, Parameter(group=OUTPUT, help="The report's heading.")] = None,
    output: Output = Output(),
) -> None:
    """A web page or Word document with coefficients, plots, diagnostics and a methods paragraph.

    It goes to -o, by default agreement-report.html; a name that ends in .docx gives Word. A whole study gets its
    agreement table and a section for each variable. --json and --csv also print the coefficients.
    """
    from agreekit.output.report import write_page

    path, printed = output.output or "agreement-report.html", replace(output, output=None)
    guard_inputs(path, files, how)
    only_page = printed.format is TEXT
    options = how.keywords() | {"by": columns(by), "generalize": generalize, "benchmark": benchmark}
    study = source.study(files, by) if by else source.whole(files)
    with collected() as said:
        found = write_page(study, path, title, level, ON_COMMAND_LINE, lambda _: as_typed(), **options)
    tell_notices({NO_GLYPHS} & set(said))
    result = found.to_report(level) if isinstance(found, ak.Result) else found.to_report()
    if only_page:
        streams.show(f"Wrote {printable(path)}\n")
        tell_notices(found.notices)
        printed.require(result.headlines)
    else:
        printed.emit(result)


def example(*, study: bool = False, output: Output = Output()) -> None:
    """Print a small file of simulated ratings to try the commands on.

    Parameters
    ----------
    study
        Print a whole reader study, with several variables, two sessions and two sites.
    """
    path = ak.EXAMPLE_STUDY if study else ak.EXAMPLE
    text = path.read_text(encoding="utf-8")
    if output.check((str(path),)) not in (TEXT, CSV):
        header, *rows = csv.reader(text.splitlines())
        output.emit(Report({}, {"ratings": Table(tuple(header), [[cell or None for cell in row] for row in rows])}))
    elif output.output is None:
        streams.show(text)
    else:
        write_whole(output.output, text.encode())
