"""The commands that print coefficients."""

import csv
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.cli import streams
from agreekit.cli.input import Input
from agreekit.cli.options import COEFFICIENT, Benchmark, By, Estimation, Files, Metric, Scores, Uncertainty, numbers
from agreekit.cli.printing import Output
from agreekit.findings import Report, Table
from agreekit.measures.cronbach import CRONBACH_ESTIMATORS, Cronbach
from agreekit.output.files import write_whole
from agreekit.output.formats import JSON

_CronbachEstimator = Annotated[
    str | None,
    Parameter(group=COEFFICIENT, help=f"How gaps are handled: {', '.join(CRONBACH_ESTIMATORS)}. By default the first."),
]


def kappa(
    *files: Files,
    by: By = None,
    how: Estimation | None = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    benchmark: Benchmark = None,
    output: Output | None = None,
) -> None:
    """Conger (Cohen), Fleiss (Scott), Brennan-Prediger and Gwet coefficients."""
    output = output or Output()
    output.check(files, how)
    fit = (source or Input()).analysed(ak.kappa, files, by, **(how or Estimation()).keywords())
    output.emit(fit.to_report(benchmark=benchmark, **(uncertainty or Uncertainty()).keywords()))


def krippendorff(
    *files: Files,
    by: By = None,
    metric: Metric = None,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    benchmark: Benchmark = None,
    output: Output | None = None,
) -> None:
    """Krippendorff's alpha."""
    output = output or Output()
    output.check(files)
    fit = (source or Input()).analysed(ak.krippendorff_alpha, files, by, level=metric, values=numbers(values, "values"))
    output.emit(fit.to_report(benchmark=benchmark, **(uncertainty or Uncertainty()).keywords()))


def cronbach(
    *files: Files,
    by: By = None,
    estimator: _CronbachEstimator = None,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    benchmark: Benchmark = None,
    output: Output | None = None,
) -> None:
    """Cronbach's alpha. The items take the place of raters."""
    output = output or Output()
    output.check(files)
    options = {"estimator": estimator or "pairwise", "values": numbers(values, "values")}
    fit = (source or Input()).analysed(ak.cronbach_alpha, files, by, Cronbach.expected, **options)
    output.emit(fit.to_report(benchmark=benchmark, **(uncertainty or Uncertainty()).keywords()))


def icc(
    *files: Files,
    by: By = None,
    values: Scores = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    benchmark: Benchmark = None,
    output: Output | None = None,
) -> None:
    """Intraclass correlations of measurements, with the measurement error (SEM and MDC)."""
    output = output or Output()
    output.check(files)
    fit = (source or Input()).analysed(ak.icc, files, by, values=numbers(values, "values"))
    output.emit(fit.to_report(benchmark=benchmark, **(uncertainty or Uncertainty()).keywords()))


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
    *files: Files,
    by: By = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    output: Output | None = None,
) -> None:
    """Kendall's W: how far raters put the subjects in the same order."""
    output = output or Output()
    output.check(files)
    fit = (source or Input()).analysed(ak.kendall_w, files, by)
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()))


def example(*, study: bool = False, output: Output | None = None) -> None:
    """Print a small file of simulated ratings to try the commands on.

    Parameters
    ----------
    study
        Print a whole reader study, with several variables, two sessions and two sites.
    """
    path = ak.EXAMPLE_STUDY if study else ak.EXAMPLE
    output, text = output or Output(), path.read_text(encoding="utf-8")
    if output.check((str(path),)) is JSON:
        header, *rows = csv.reader(text.splitlines())
        output.emit(Report({}, {"ratings": Table(tuple(header), [[cell or None for cell in row] for row in rows])}))
    elif output.output is None:
        streams.show(text)
    else:
        write_whole(output.output, text.encode())
