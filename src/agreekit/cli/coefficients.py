"""The commands that print coefficients."""

import csv
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.cli import streams
from agreekit.cli.input import Input
from agreekit.cli.options import COEFFICIENT, Estimation, Files, Metric, Scores, Uncertainty, numbers
from agreekit.cli.printing import Output
from agreekit.findings import Report, Table
from agreekit.measures.cronbach import CRONBACH_ESTIMATORS, Cronbach
from agreekit.output.files import write_whole
from agreekit.output.formats import JSON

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
    uncertainty: Uncertainty | None = None,
    output: Output | None = None,
) -> None:
    """Conger (Cohen), Fleiss (Scott), Brennan-Prediger and Gwet coefficients."""
    output = output or Output()
    output.check(files, how)
    fit = fit_kappa((source or Input()).read(files, scan_large=True), how or Estimation())
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()))


def krippendorff(
    *files: Files,
    metric: Metric = None,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    output: Output | None = None,
) -> None:
    """Krippendorff's alpha."""
    output = output or Output()
    output.check(files)
    fit = fit_krippendorff((source or Input()).read(files, scan_large=True), metric, values)
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()))


def cronbach(
    *files: Files,
    estimator: _CronbachEstimator = None,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    output: Output | None = None,
) -> None:
    """Cronbach's alpha. The items take the place of raters."""
    output = output or Output()
    output.check(files)
    fit = fit_cronbach((source or Input()).read(files, Cronbach.expected, scan_large=True), estimator, values)
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()))


def icc(
    *files: Files,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    output: Output | None = None,
) -> None:
    """Intraclass correlations of measurements, with the measurement error (SEM and MDC)."""
    output = output or Output()
    output.check(files)
    fit = ak.icc((source or Input()).read(files), values=numbers(values, "values"))
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()))


def bland_altman(
    *files: Files,
    log: Annotated[bool, Parameter(group=COEFFICIENT)] = False,
    true_value: Annotated[str | None, Parameter(group=COEFFICIENT)] = None,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    output: Output | None = None,
) -> None:
    """The bias and the limits of agreement between two raters or methods, with Lin's concordance.

    Parameters
    ----------
    log
        Work on logarithms, so that the bias and the limits are ratios.
    true_value
        With sessions: varying compares the raters within each session, and constant compares their means.
    """
    output = output or Output()
    output.check(files)
    ratings = (source or Input()).read(files)
    fit = ak.bland_altman(ratings, log=log, true_value=true_value, values=numbers(values, "values"))
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()))


def kendall(
    *files: Files, source: Input | None = None, uncertainty: Uncertainty | None = None, output: Output | None = None
) -> None:
    """Kendall's W: how far raters put the subjects in the same order."""
    output = output or Output()
    output.check(files)
    output.emit(ak.kendall_w((source or Input()).read(files)).to_report(**(uncertainty or Uncertainty()).keywords()))


def example(*, output: Output | None = None) -> None:
    """Print a small file of simulated ratings to try the commands on."""
    output, text = output or Output(), ak.EXAMPLE.read_text(encoding="utf-8")
    if output.check((str(ak.EXAMPLE),)) is JSON:
        header, *rows = csv.reader(text.splitlines())
        output.emit(Report({}, {"ratings": Table(tuple(header), [[cell or None for cell in row] for row in rows])}))
    elif output.output is None:
        streams.show(text)
    else:
        write_whole(output.output, text.encode())
