"""The commands that say why raters disagree, and how many subjects to rate."""

from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.diagnose import DIAGNOSE_ESTIMATORS, TITLES
from agreekit.cli.options import (
    COEFFICIENT,
    OUTPUT,
    Estimation,
    Files,
    Input,
    Level,
    TableOutput,
    Weighting,
    numbers,
    split,
)
from agreekit.cli.printing import emit, emit_tables, guard_output
from agreekit.text import printable

_Estimator = Annotated[
    str, Parameter(group=COEFFICIENT, help=f"How gaps are handled: {', '.join(DIAGNOSE_ESTIMATORS)}.")
]
_Table = Annotated[str | None, Parameter(group=OUTPUT, help=f"Show all of one table: {', '.join(TITLES)}.")]


def diagnose(
    *files: Files,
    estimator: _Estimator = "auto",
    table: _Table = None,
    top: Annotated[int, Parameter(group=OUTPUT, help="How many disputed subjects to list.")] = 50,
    how: Weighting | None = None,
    source: Input | None = None,
    output: TableOutput | None = None,
) -> None:
    """Which raters, pairs, categories and subjects the disagreement comes from."""
    how, output = how or Weighting(), output or TableOutput()
    guard_output(output.output, files, how)
    result = ak.diagnose(
        (source or Input()).read(files), estimator=estimator, level=output.level, top=top, **how.keywords()
    )
    emit_tables(result, output, table)


def judge(
    *files: Files,
    judge: str,
    panel: str | None = None,
    margin: float = 0.1,
    how: Weighting | None = None,
    source: Input | None = None,
    output: TableOutput | None = None,
) -> None:
    """Whether a model or a trainee agrees with a panel as well as its members agree with each other.

    Parameters
    ----------
    judge
        The candidates, as names or a glob.
    panel
        The panel's members. By default every other rater.
    margin
        How far below the panel's kappa a candidate may be and still count as good as it.
    """
    how, output = how or Weighting(), output or TableOutput()
    guard_output(output.output, files, how)
    source = source or Input()
    if panel or source.raters:
        # Columns that take no part should not be able to stop the run.
        source = replace(source, raters=f"{judge},{panel or source.raters}")
    roles: dict[str, Any] = {"judge": split(judge), "panel": split(panel), "margin": margin}
    emit_tables(ak.judge(source.read(files), level=output.level, **roles | how.keywords()), output)


def plan(
    *files: Files,
    width: float,
    kappa: float | None = None,
    prevalences: str | None = None,
    coefficient: Annotated[str | None, Parameter(group=COEFFICIENT)] = None,
    how: Estimation | None = None,
    source: Input | None = None,
    output: TableOutput | None = None,
) -> None:
    """How many subjects an interval of a given width needs, from a pilot file or from assumptions.

    Without a file, --raters is the number of raters (2).

    Parameters
    ----------
    width
        The distance between the interval's limits.
    kappa
        The kappa that you expect.
    prevalences
        The share of each category that you expect: 0.8,0.2.
    coefficient
        The coefficient to plan for. By default the first that applies.
    """
    how, source, output = how or Estimation(), source or Input(), output or TableOutput()
    guard_output(output.output, files, how)
    if not files and (source != Input(raters=source.raters) or not (source.raters or "2").isdecimal()):
        raise ak.AgreementError("Without a pilot file, the only input option is --raters, and it takes their number.")
    result = ak.plan(
        source.read(files) if files else None,
        width=width,
        kappa=kappa,
        prevalences=numbers(prevalences, "prevalences"),
        raters=None if files else int(source.raters or 2),
        coefficient=coefficient,
        level=output.level,
        **how.keywords(),
    )
    emit_tables(result, output)


def report(
    *files: Files,
    output: Annotated[
        str, Parameter(name=["--output", "-o"], group=OUTPUT, help="The file to write.")
    ] = "agreement-report.html",
    title: Annotated[str, Parameter(group=OUTPUT, help="The page's heading.")] = "Agreement report",
    level: Level = 0.95,
    how: Estimation | None = None,
    source: Input | None = None,
) -> None:
    """One self-contained HTML page with coefficients, plots, diagnostics and a methods paragraph."""
    how = how or Estimation()
    guard_output(output, files, how)
    fit = ak.report((source or Input()).read(files), output, title=title, level=level, **how.keywords())
    emit(f"Wrote {printable(output)}", fit.notes)
