"""The commands that take a whole study."""

from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Parameter

import agreekit as ak
from agreekit._util.text import printable
from agreekit.analyses.inspection import inspection_of
from agreekit.cli import streams
from agreekit.cli.asking import finish_dialogue, may_overwrite
from agreekit.cli.input import Input
from agreekit.cli.options import (
    OUTPUT,
    Benchmark,
    By,
    FeatureWeights,
    Files,
    Generalize,
    GroupSize,
    Level,
    RowChoices,
    Scores,
    columns,
    feature_weights_from,
    numbers,
    one_table,
)
from agreekit.cli.printing import Output, guard_inputs, tell_notices
from agreekit.messages.syntax import ON_COMMAND_LINE
from agreekit.output.formats import TEXT
from agreekit.reading.study_file import is_study_file


def table(
    *files: Files,
    by: By = None,
    how: RowChoices = RowChoices(),
    source: Input = Input(),
    level: Level = 0.95,
    generalize: Generalize = False,
    benchmark: Benchmark = None,
    table: Annotated[str | None, one_table("rows", "tests (with --by)")] = None,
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
        streams.show(printable(f"Wrote {output.output}" + f": {study.design}" * bool(study.design)) + "\n")
        tell_notices(study.notices)
        return
    output.check(files)
    output.emit(inspection_of(*source.opened(files)).to_report(ON_COMMAND_LINE), table)


def report(
    *files: Files,
    by: By = None,
    how: RowChoices = RowChoices(),
    values: Scores = None,
    g: GroupSize = 2,
    feature_weights: FeatureWeights = None,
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
    options: dict[str, Any] = how.keywords()
    options |= {"by": columns(by), "generalize": generalize, "benchmark": benchmark}
    options |= {"g": g, "values": numbers(values, "values"), "feature_weights": feature_weights_from(feature_weights)}
    study = source.study(files, by) if by else source.whole(files)
    found = write_page(study, path, title, level, ON_COMMAND_LINE, **options)
    result = found.to_report(level) if isinstance(found, ak.Result) else found.to_report()
    if only_page:
        streams.show(f"Wrote {printable(path)}\n")
        tell_notices(found.notices)
        printed.require(result.headlines)
    else:
        printed.emit(result)
