"""The commands that say why raters disagree, and how many subjects to rate."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.consensus_gold import study_beside_gold
from agreekit.analyses.diagnose import DIAGNOSE_ESTIMATORS, TITLES
from agreekit.cli import streams
from agreekit.cli.input import Input
from agreekit.cli.options import (
    COEFFICIENT,
    OUTPUT,
    Benchmark,
    By,
    Estimation,
    Files,
    Level,
    Signed,
    Weighting,
    by_variable,
    columns,
    numbers,
    split,
    weight_from,
)
from agreekit.cli.printing import Output, guard_inputs, tell_notices
from agreekit.output.formats import TEXT
from agreekit.reading.api import study_from
from agreekit.reading.formats.paths import files_of
from agreekit.syntax import ON_COMMAND_LINE
from agreekit.text import printable

_Estimator = Annotated[
    str, Parameter(group=COEFFICIENT, help=f"How gaps are handled: {', '.join(DIAGNOSE_ESTIMATORS)}.")
]
_Table = Annotated[str | None, Parameter(group=OUTPUT, help=f"Show all of one table: {', '.join(TITLES)}.")]
_Top = Annotated[
    int | None, Parameter(group=OUTPUT, help="How many disputed subjects to list: 50, or all with --table subjects.")
]


def diagnose(
    *files: Files,
    estimator: _Estimator = "auto",
    table: _Table = None,
    top: _Top = None,
    how: Weighting | None = None,
    source: Input | None = None,
    level: Level = 0.95,
    output: Output | None = None,
) -> None:
    """Which raters, pairs, categories and subjects the disagreement comes from."""
    how, output = how or Weighting(), output or Output()
    output.check(files, how)
    if top is None and table != "subjects":
        top = 50
    result = ak.diagnose((source or Input()).read(files), estimator=estimator, level=level, top=top, **how.keywords())
    output.emit(result.to_report(), table)


def conflicts(
    *files: Files,
    columns: Annotated[str | None, Parameter(group=OUTPUT, help="Columns of the input to show: title,link.")] = None,
    source: Input | None = None,
    output: Output | None = None,
) -> None:
    """Every subject on which raters disagree, as a sheet with an empty column for the decision."""
    output, layout = output or Output(), (source or Input()).layout()
    output.check(files)
    study = study_from(files_of(files), layout)
    output.emit(ak.conflicts(study, columns=split(columns) or ()).to_report())


def consensus(
    *files: Files,
    gold: str | None = None,
    method: str = "auto",
    table: Annotated[str | None, Parameter(group=OUTPUT, help="Show all of one table: labels, raters, queue.")] = None,
    top: Annotated[
        int | None, Parameter(group=OUTPUT, help="How many subjects the queue lists: 50, or all with --table queue.")
    ] = None,
    source: Input | None = None,
    output: Output | None = None,
) -> None:
    """One label for each subject, the raters' error rates, and a queue for another look.

    --csv prints every subject's label.

    Parameters
    ----------
    gold
        The column or rater with the labels that are known to be right. It may have gaps.
    method
        auto, which weighs the raters by their errors, or vote.
    """
    output, layout = output or Output(), (source or Input()).layout()
    output.check(files)
    if top is None and table != "queue":
        top = 50
    study = study_beside_gold(files_of(files), layout, gold)
    output.emit(ak.consensus(study, gold, method=method, top=top).to_report(), table)


def plan(
    *files: Files,
    width: float | None = None,
    null: Annotated[float | None, Signed] = None,
    power: float | None = None,
    alternative: str = "two-sided",
    icc: float | None = None,
    rater_share: float | None = None,
    kappa: float | None = None,
    prevalences: str | None = None,
    coefficient: Annotated[str | None, Parameter(group=COEFFICIENT)] = None,
    how: Estimation | None = None,
    source: Input | None = None,
    level: Level = 0.95,
    output: Output | None = None,
) -> None:
    """How many subjects an interval's width or a test's power needs, from a pilot file or from assumptions.

    Without a file, --raters is the number of raters (2).

    Parameters
    ----------
    width
        The distance between the interval's limits.
    null
        The value that compare --value should reject.
    power
        The chance that it does (0.8).
    alternative
        two-sided, greater or less, as in compare.
    icc
        The ICC(A,1) that you expect.
    rater_share
        With --icc, the share of all variance that comes from differences in the raters' levels (0).
    kappa
        The kappa that you expect.
    prevalences
        The share of each category that you expect: 0.8,0.2.
    coefficient
        The coefficient to plan for. By default the first that applies.
    """
    how, source, output = how or Estimation(), source or Input(), output or Output()
    output.check(files, how)
    if not files and (source != Input(raters=source.raters) or not (source.raters or "2").isdecimal()):
        raise ak.AgreementError("Without a pilot file, the only input option is `raters`, and it takes their number.")
    result = ak.plan(
        source.read(files) if files else None,
        width=width,
        null=null,
        power=power,
        alternative=alternative,
        icc=icc,
        rater_share=rater_share,
        kappa=kappa,
        prevalences=numbers(prevalences, "prevalences"),
        raters=None if files else int(source.raters or 2),
        coefficient=coefficient,
        level=level,
        **how.keywords(),
    )
    output.emit(result.to_report())


def report(
    *files: Files,
    title: Annotated[str | None, Parameter(group=OUTPUT, help="The report's heading.")] = None,
    by: By = None,
    benchmark: Benchmark = None,
    level: Level = 0.95,
    how: Estimation | None = None,
    source: Input | None = None,
    output: Output | None = None,
) -> None:
    """A web page or Word document with coefficients, plots, diagnostics and a methods paragraph.

    It goes to -o, by default agreement-report.html; a name that ends in .docx gives Word. A whole study gets its
    agreement table and a section for each variable. --json and --csv also print the coefficients.
    """
    how, output = how or Estimation(), output or Output()
    path, printed = output.output or "agreement-report.html", replace(output, output=None)
    guard_inputs(path, files, how)
    only_page = printed.format is TEXT
    source, options = source or Input(), replace(how, weight=None).keywords()
    # A large file that is only scanned would not name its disputed subjects.
    study = source.study(files, by) if by else study_from(files_of(files), source.layout())
    options["weight"] = (
        by_variable([how.weight], weight_from) if how.weight and len(study) > 1 else weight_from(how.weight)
    )
    from agreekit.output.page import write_page

    found = write_page(study, path, title, level, ON_COMMAND_LINE, columns(by), benchmark, **options)
    result = found.to_report(level) if isinstance(found, ak.Result) else found.to_report()
    if only_page:
        streams.show(f"Wrote {printable(path)}\n")
        tell_notices(found.notices)
        printed.require(result.headlines)
    else:
        printed.emit(result)
