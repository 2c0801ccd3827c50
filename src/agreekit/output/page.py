"""The report: one HTML file that needs nothing else."""

import base64
import io
import math
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from agreekit.analyses.diagnose import DIAGNOSE_ESTIMATORS, Diagnosis, diagnose_setting
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.errors import AgreementError, AgreementWarning, LimitError, warn_of_doubts
from agreekit.estimators import ESTIMATORS, auto
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level, holds_for
from agreekit.inference.result import Result
from agreekit.kernels.weights import Weight
from agreekit.measures.kappa import Kappa, kappa
from agreekit.measures.krippendorff import krippendorff_alpha
from agreekit.measures.run import prepare
from agreekit.notices import note
from agreekit.output import plot
from agreekit.output.files import refuse_input_as_output, write_whole
from agreekit.output.formats import FORMATS, extension_of
from agreekit.output.methods import methods_paragraph
from agreekit.reading.api import as_ratings
from agreekit.syntax import IN_PYTHON, Syntax
from agreekit.text import printable

_ALPHA_LEVEL = {
    "nominal": "nominal",
    "hubert": "nominal",
    "custom": "nominal",
    "circular": "nominal",
    "quadratic": "interval",
    "ratio": "ratio",
}
_SAME_WEIGHTS = {("nominal", "nominal"), ("hubert", "nominal"), ("quadratic", "interval"), ("ratio", "ratio")}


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
        fit = kappa(ratings, **options)
        content = _content(fit, options["weight"], level, syntax)
    write_whole(path, _render(content | {"title": title}).encode(errors="replace"))
    return fit


def _content(fit: Result, weight: Weight | None, level: float, syntax: Syntax) -> dict[str, Any]:
    alpha = diagnosis = None
    notices, figures = list(fit.notices), {}
    ratings = replace(fit.evidence.sample.ratings, rivals=()).with_sorted_scale()
    if ratings.features is None:
        weight = weight if fit.weight == "custom" else fit.weight
        store = ratings.store
        moments = ESTIMATORS[fit.estimator]() if fit.estimator in DIAGNOSE_ESTIMATORS else auto.choose((store,), 2)[0]
        in_pairs = Kappa(moments, "nominal" if fit.weight == "hubert" else weight)
        alpha = krippendorff_alpha(ratings, level=_ALPHA_LEVEL.get(fit.weight, "ordinal"))
        try:
            diagnosis = diagnose_setting(in_pairs, prepare(in_pairs, ratings), level, top=25)
        except LimitError as error:
            notices.append(note("no-diagnostics", f"The diagnostics were left out. {error.notice.sentence}"))
        else:
            added = diagnosis.notices[len(diagnosis.overall.notices) :]
            # The page says under each table how many rows it leaves out.
            notices += [notice for notice in added if not notice.remedies]
            figures = _diagnostic_figures(ratings, diagnosis)
        if ESTIMATORS[fit.estimator].likelihood and not store.complete:
            notices.append(
                note(
                    "uncorrected-diagnostics",
                    f"Krippendorff's alpha and the diagnostics use the ratings as given, without {fit.estimator}'s "
                    "correction for the gaps.",
                )
            )
        elif (
            fit.weight in ("nominal", "linear", "hubert")
            and len(by_g := plot.fits_by_g(ratings, estimator=moments, weight=weight)) > 1
        ):
            figures["g"] = _svg(lambda ax: plot.agreement_by_g(by_g, level=level, ax=ax), 2.4)
    fits = {"": fit} if alpha is None else {"": fit, "Krippendorff's": alpha}
    rows = [
        (f"{prefix} {name}".strip(), one.estimate[name], one.se[name], *one.confint(level)[name])
        for prefix, one in fits.items()
        for name in one.coefficients
    ]
    general = [
        (f"{prefix} {name}".strip(), *ends)
        for prefix, one in fits.items()
        for name, ends in (one.for_other_raters(level) or {}).items()
    ]
    figures["coefficients"] = _svg(lambda ax: plot.coefficients(fits, level=level, ax=ax), 1.0 + 0.3 * len(rows))
    paragraph, references = methods_paragraph(fit, alpha, level, version("agreekit"))
    return {
        "fit": fit,
        "alpha": alpha,
        "read": ratings.describe(),
        "files": [source.name for source in ratings.sources],
        "percent": f"{100 * level:g}%",
        "exact": fit.exact_agreement,
        "weighted": math.nan if (fit.weight, fit.g) == ("nominal", 2) else fit.observed_agreement,
        "holds": holds_for(),
        "holds_generally": holds_for(generalize=True),
        "general": general,
        "caption": _caption(fit, alpha),
        "coefficients": rows,
        "notes": [(notice.text(syntax), notice.severity == "warning") for notice in dict.fromkeys(notices)],
        "diagnosis": diagnosis,
        "figures": figures,
        "methods": paragraph,
        "references": references,
    }


def _caption(fit: Result, alpha: Result | None) -> str:
    if alpha is None or (fit.g == 2 and (fit.weight, alpha.weight) in _SAME_WEIGHTS):
        return "The coefficients differ in what they count as chance."
    at_a_time = f" on {fit.g} raters at a time" if fit.g > 2 else ""
    return (
        f"Alpha differs from the kappas in its weights: it uses the {alpha.weight} distance, and they use {fit.weight} "
        f"weights{at_a_time}. Among themselves, the kappas differ in what they count as chance."
    )


def _diagnostic_figures(ratings: Ratings, diagnosis: Diagnosis) -> dict[str, str]:
    figures = {}
    if len(diagnosis.pairs) > 1:
        figures["pairs"] = _svg(lambda ax: plot.rater_pairs(diagnosis, ax=ax), 4.0)
    if len(diagnosis.confusions) > 1:
        figures["confusions"] = _svg(lambda ax: plot.confusion(diagnosis, ax=ax), 3.8)
    if ratings.raters is not None and ratings.identity.names_rows and not ratings.store.complete:
        figures["design"] = _svg(
            lambda ax: plot.who_rated_what(ratings, ax=ax), min(4.0, 1.0 + 0.2 * len(ratings.raters))
        )
    return figures


def _svg(draw: Callable[[Any], object], height: float) -> str:
    """A plot as a data address. In an img element it can run no script and fetch nothing."""
    from matplotlib import style
    from matplotlib.figure import Figure

    look = {
        "svg.fonttype": "none",
        "svg.hashsalt": "agreekit",
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with style.context(["default", look]), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib does not have.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, image = Figure((5.2, height), layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(image, format="svg", metadata={"Date": None}, dpi=150, bbox_inches="tight")
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _cell(value: Any, digits: int = 2) -> str:
    if isinstance(value, float):
        return f"{round(value, digits) + 0.0:.{digits}f}" if math.isfinite(value) else "\u2013"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))


def _render(content: dict[str, Any]) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("agreekit.output", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    environment.tests["finite"] = math.isfinite
    return environment.get_template("report.html").render(content)
