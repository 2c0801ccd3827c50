"""The report: one HTML file that needs nothing else."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from agreekit.analyses.diagnose_measurements import are_measurements
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.errors import AgreementError, AgreementWarning, warn_of_doubts
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.inference.result import Result
from agreekit.kernels.weights import Weight
from agreekit.measures.icc import icc
from agreekit.measures.kappa import kappa
from agreekit.output.files import refuse_input_as_output, write_whole
from agreekit.output.formats import FORMATS, extension_of
from agreekit.output.page_blocks import Block
from agreekit.output.page_html import as_page
from agreekit.output.page_kappa import kappa_page
from agreekit.output.page_measurements import icc_page
from agreekit.reading.api import as_ratings
from agreekit.syntax import IN_PYTHON, Syntax


def report(
    data: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "Agreement report",
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    g: int = 2,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    feature_weights: Any = None,
    level: float = 0.95,
) -> Result:
    """Write the coefficients, plots, diagnostics and a methods paragraph as one HTML file.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        path: The file to write. It may not be an input.
        title: The page's heading.
        level: The confidence level.

    The other options are those of `kappa`.

    Returns:
        The `Result` of `kappa` that the page is about.

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.report(ak.read(ak.EXAMPLE), "report.html")), 2)
        0.46
    """
    options: dict[str, Any] = {"estimator": estimator, "weight": weight, "g": g, "feature_weights": feature_weights}
    fit = write_page(as_ratings(data, cluster), path, title, level, categories=categories, values=values, **options)
    warn_of_doubts(fit.notices)
    return fit


def write_page(
    ratings: Ratings, path: str | os.PathLike[str], title: str, level: float, syntax: Syntax = IN_PYTHON, **options: Any
) -> Result:
    """`options` are those of `kappa`."""
    check_level(level)
    refuse_input_as_output(path, ratings.sources)
    if (extension := extension_of(path)) in FORMATS and extension != "html":
        raise AgreementError(
            f"The report is a web page, so it cannot be saved as .{extension}. Choose a name that ends in .html.",
            code="unknown-format",
        )
    with warnings.catch_warnings():
        # The page shows the main fit's doubts; those of the fits around it would only repeat them.
        warnings.simplefilter("ignore", AgreementWarning)
        fit, blocks = _on_one_variable(ratings, level, syntax, options)
        write_whole(path, as_page(title, blocks))
    return fit


def _on_one_variable(
    ratings: Ratings, level: float, syntax: Syntax, options: dict[str, Any]
) -> tuple[Result, list[Block]]:
    if not _changed(options) and are_measurements(ratings):
        measured = icc(ratings)
        return measured, icc_page(measured, level, syntax)
    fit = kappa(ratings, **options)
    return fit, kappa_page(fit, options["weight"], level, syntax)


def _changed(options: dict[str, Any]) -> list[str]:
    """The options of `kappa` that the user set."""
    defaults = {"estimator": "auto", "g": 2}
    return [
        name for name, value in options.items() if (value != defaults[name] if name in defaults else value is not None)
    ]
