"""The commands that check a model or a trainee against a panel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.judge_orders import Swapped, names_in
from agreekit.analyses.judge_reading import study_to_judge
from agreekit.cli.input import Input
from agreekit.cli.options import OUTPUT, By, Files, Iou, Level, Scores, Signed, Weighting, columns, numbers, split
from agreekit.cli.printing import Output
from agreekit.findings import Report
from agreekit.reading.api import Expected
from agreekit.reading.formats.paths import files_of


def judge(
    *files: Files,
    judge: str,
    panel: str | None = None,
    margin: float = 0.1,
    unanswered: str | None = None,
    swapped: str | None = None,
    positions: Annotated[str | None, Signed] = None,
    table: Annotated[
        str | None, Parameter(group=OUTPUT, help="Show one table: candidates, ranks, runs, orders.")
    ] = None,
    iou: Iou = None,
    by: By = None,
    how: Weighting | None = None,
    source: Input | None = None,
    level: Level = 0.95,
    output: Output | None = None,
) -> None:
    """Whether a model or a trainee agrees with a panel as well as its members agree with each other.

    Parameters
    ----------
    judge
        The candidates, as names or a glob.
    panel
        The panel's members. By default every other rater, except a candidate's other runs and the raters from its
        own file. A single member is taken as the reference, as in crosstab.
    margin
        How far below the panel's kappa a candidate may be and still count as good as it.
    unanswered
        What to do with subjects that a candidate did not answer: ignore, or count them as wrong. Without it, a
        candidate must answer three quarters.
    swapped
        For preferences between two answers, the candidate's run with the answers in the other order. With several
        candidates: gpt=gpt_swapped,llama=llama_swapped.
    positions
        With --swapped, the labels from "the first is best" to "the second is best", where that is not plain.
    """
    how, output = how or Weighting(), output or Output()
    output.check(files, how)
    options = {"margin": margin, "level": level, "unanswered": unanswered, **how.keywords()}
    options |= {"swapped": _swapped_runs(swapped), "positions": split(positions), "iou": iou}
    output.emit(_checked(ak.judge, files, source or Input(), by, judge, panel, options), table)


def alt_test(
    *files: Files,
    judge: str,
    panel: str | None = None,
    epsilon: float = 0.2,
    score: str = "accuracy",
    values: Scores = None,
    table: Annotated[str | None, Parameter(group=OUTPUT, help="Show one table: candidates, contests.")] = None,
    by: By = None,
    source: Input | None = None,
    output: Output | None = None,
) -> None:
    """The alternative annotator test: whether a model could stand in for a member of the panel.

    Parameters
    ----------
    judge
        The candidates, as names or a glob.
    panel
        The panel's members. By default every other rater, except a candidate's other runs and the raters from its
        own file.
    epsilon
        How much more often than the candidate a member may win, as a share of the subjects.
    score
        accuracy for labels, or rmse for scores.
    """
    output = output or Output()
    output.check(files)
    options = {"epsilon": epsilon, "score": score, "values": numbers(values, "values")}
    output.emit(_checked(ak.alt_test, files, source or Input(), by, judge, panel, options), table)


def _swapped_runs(text: str | None) -> Swapped | None:
    if text is None or "=" not in text:
        return text
    pairs = [item.partition("=") for item in split(text) or []]
    runs = {own.strip(): other.strip() for own, _, other in pairs}
    if len(runs) < len(pairs) or not all([*runs, *runs.values()]):
        raise ak.AgreementError("`swapped` takes one run for each candidate: gpt=gpt_swapped,llama=llama_swapped.")
    return runs


def _checked(
    analysis: Callable[..., Any],
    files: tuple[str, ...],
    source: Input,
    by: list[str] | None,
    judge: str,
    panel: str | None,
    options: dict[str, Any],
) -> Report:
    swapped = names_in(options.get("swapped"))
    if panel or source.raters:
        # Columns that take no part should not be able to stop the run.
        source = replace(
            source, raters=",".join([judge, *(f'"{name}"' for name in swapped), str(panel or source.raters)])
        )
    expected = Expected(raters=(*(split(judge) or ()), *swapped))
    study = study_to_judge(files_of(files), source.layout(), columns(by), expected)
    options = options | {"judge": split(judge), "panel": split(panel)}
    result = ak.by_group(analysis, study, columns(by), **options) if by else analysis(study, **options)
    return result.to_report()
