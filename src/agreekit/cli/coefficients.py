"""The commands that print coefficients."""

import sys
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.cli.options import COEFFICIENT, Estimation, Files, Input, Lazy, Metric, Output, Scores, numbers
from agreekit.cli.printing import emit_result
from agreekit.measures.cronbach import CRONBACH_ESTIMATORS

_CronbachEstimator = Annotated[
    str | None,
    Parameter(group=COEFFICIENT, help=f"How gaps are handled: {', '.join(CRONBACH_ESTIMATORS)}. By default the first."),
]


def fit_kappa(ratings: object, how: Estimation) -> ak.Result:
    return ak.kappa(ratings, **how.keywords())


def fit_krippendorff(ratings: object, metric: str | None, values: str | None) -> ak.Result:
    return ak.krippendorff_alpha(ratings, level=metric, values=numbers(values, "values"))


def fit_cronbach(ratings: object, estimator: str | None, values: str | None) -> ak.Result:
    return ak.cronbach_alpha(ratings, estimator=estimator or "pairwise", values=numbers(values, "values"))


def kappa(
    *files: Files,
    how: Estimation | None = None,
    source: Input | None = None,
    lazy: Lazy = None,
    output: Output | None = None,
) -> None:
    """Conger (Cohen), Fleiss (Scott), Brennan-Prediger and Gwet coefficients."""
    emit_result(fit_kappa((source or Input()).read_or_scan(files, lazy), how or Estimation()), output or Output())


def krippendorff(
    *files: Files,
    metric: Metric = None,
    values: Scores = None,
    source: Input | None = None,
    lazy: Lazy = None,
    output: Output | None = None,
) -> None:
    """Krippendorff's alpha."""
    emit_result(fit_krippendorff((source or Input()).read_or_scan(files, lazy), metric, values), output or Output())


def cronbach(
    *files: Files,
    estimator: _CronbachEstimator = None,
    values: Scores = None,
    source: Input | None = None,
    lazy: Lazy = None,
    output: Output | None = None,
) -> None:
    """Cronbach's alpha. The items take the place of raters."""
    emit_result(fit_cronbach((source or Input()).read_or_scan(files, lazy), estimator, values), output or Output())


def example() -> None:
    """Print a small file of simulated ratings to try the commands on."""
    sys.stdout.write(ak.EXAMPLE.read_text(encoding="utf-8"))
