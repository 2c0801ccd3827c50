"""The commands that check a model or a trainee against a panel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.judge.orders import names_in
from agreekit.analyses.judge.panel import repeated_runs, study_to_judge
from agreekit.cli.coefficients import analysed
from agreekit.cli.input import Input
from agreekit.cli.options import OUTPUT, By, Choices, Files, Level, Signed, columns, one_table, parsed
from agreekit.cli.printing import BelowThresholdError, Output
from agreekit.messages.syntax import split
from agreekit.reading.api import Expected, as_ratings
from agreekit.reading.layout import Layout
from agreekit.reading.masks import holds_masks
from agreekit.reading.source import Source
from agreekit.reading.table import chosen
from agreekit.results.exports import Exportable

RequirePass = Annotated[bool, Parameter(group=OUTPUT, help="Exit with status 3 unless every candidate passed.")]


def judge(
    *files: Files,
    judge: str,
    panel: str | None = None,
    margin: float = 0.1,
    unanswered: str | None = None,
    swapped: str | None = None,
    positions: Annotated[str | None, Signed] = None,
    require_pass: RequirePass = False,
    by: By = None,
    how: Choices = Choices(),
    source: Input = Input(),
    level: Level = 0.95,
    table: Annotated[str | None, one_table("candidates", "label_use", "ranks", "runs", "orders")] = None,
    output: Output = Output(),
) -> None:
    """Whether a model or a trainee agrees with a panel as well as its members agree with each other."""
    output.check(files, how)
    options = {"margin": margin, "level": level, "unanswered": unanswered, **how.keywords()}
    options |= {"swapped": parsed("swapped", swapped), "positions": split(positions)}
    _emit(_checked(ak.judge, files, source, by, judge, panel, options), output, table, require_pass)


def alt_test(
    *files: Files,
    judge: str,
    panel: str | None = None,
    epsilon: float = 0.2,
    score: str = "accuracy",
    require_pass: RequirePass = False,
    by: By = None,
    how: Choices = Choices(),
    source: Input = Input(),
    table: Annotated[str | None, one_table("candidates", "contests")] = None,
    output: Output = Output(),
) -> None:
    """The alternative annotator test: whether a model could stand in for a member of the panel."""
    output.check(files)
    options = {"epsilon": epsilon, "score": score, **how.keywords()}
    _emit(_checked(ak.alt_test, files, source, by, judge, panel, options), output, table, require_pass)


def rate(
    *files: Files,
    judge: str,
    panel: str | None = None,
    width: float | None = None,
    by: By = None,
    how: Choices = Choices(),
    source: Input = Input(),
    level: Level = 0.95,
    table: Annotated[str | None, one_table("coefficients", "checks", "differences (with --by)")] = None,
    output: Output = Output(),
) -> None:
    """The rate or mean that people would have given, from a model's labels and a sample that people checked.

    With --width, it says how many more checks, and of which kind, would give an interval that wide.
    """
    output.check(files, how)
    result = _checked(ak.corrected_rate, files, source, by, judge, panel, {"width": width, **how.keywords()})
    output.emit(result.to_report(level), table)


def _emit(result: Exportable, output: Output, table: str | None, require_pass: bool) -> None:
    output.emit(result.to_report(), table)
    if require_pass and not result:
        raise BelowThresholdError("Not every candidate passed.")


def _checked(
    analysis: Callable[..., Any],
    files: tuple[str, ...],
    source: Input,
    by: list[str] | None,
    judge: str,
    panel: str | None,
    options: dict[str, Any],
) -> Any:
    expected = Expected(raters=(*(split(judge) or ()), *names_in(options.get("swapped"))))
    data, layout = source.opened(files, expected)
    # Standard input can be read only once.
    opened = data if layout.lazy or holds_masks(data) else Source.of_files(data)
    if others := split(panel or source.raters):
        # Columns that take no part should not be able to stop the run.
        runs = _runs_of_candidates(opened, layout, columns(by), expected) if panel and analysis is ak.judge else []
        layout = layout.adding(raters=list(dict.fromkeys([*expected.raters, *runs, *others])))
    study = study_to_judge(opened, layout, columns(by), expected)
    return analysed(analysis, study, by, judge=split(judge), panel=split(panel), **options)


def _runs_of_candidates(data: Any, layout: Layout, by: list[str], expected: Expected) -> list[str]:
    """They are not on the panel, but their agreement with each other is reported."""
    with suppress(ak.AgreementError):
        study = study_to_judge(data, layout, by, expected)
        names = as_ratings(study[study.variables[0]]).raters or ()
        return [name for runs in repeated_runs(names, chosen(expected.raters, names, "rater")) for name in runs]
    return []
