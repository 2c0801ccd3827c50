"""The report: one HTML file that needs nothing else."""

import base64
import io
import math
import os
import warnings
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

from agreekit.analyses.diagnose import DIAGNOSE_ESTIMATORS, TITLES, Diagnosis, diagnose_setting
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.errors import AgreementWarning, Doubt, LimitError, warn_of_doubts
from agreekit.estimators import ESTIMATORS, auto
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.inference.result import Result
from agreekit.kernels.weights import Weight
from agreekit.measures.kappa import kappa
from agreekit.measures.krippendorff import krippendorff_alpha
from agreekit.measures.prepare import checked_ratings, setting_for
from agreekit.output import plot
from agreekit.output.files import refuse_input_as_output, write_text
from agreekit.output.methods import methods_paragraph
from agreekit.text import printable

_ALPHA_LEVEL = {
    "nominal": "nominal",
    "hubert": "nominal",
    "custom": "nominal",
    "circular": "nominal",
    "quadratic": "interval",
    "ratio": "ratio",
}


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

    The options are those of `kappa`, whose result is returned.
    """
    check_level(level)
    ratings = checked_ratings(data, categories, None, cluster)
    refuse_input_as_output(path, ratings.sources)
    options: dict[str, Any] = {"estimator": estimator, "weight": weight, "values": values}
    with warnings.catch_warnings():
        # The page shows the main fit's doubts; those of the fits around it would only repeat them.
        warnings.simplefilter("ignore", AgreementWarning)
        fit = kappa(ratings, g=g, feature_weights=feature_weights, **options)
        content = _content(ratings, fit, options, level)
    write_text(path, _render(content | {"title": title}))
    warn_of_doubts(fit.notes)
    return fit


def _content(ratings: Ratings, fit: Result, options: dict[str, Any], level: float) -> dict[str, Any]:
    alpha = diagnosis = None
    notes, figures, exact = list(fit.notes), {}, fit.observed_agreement
    if ratings.features is None:
        pair_weight = {"hubert": "nominal", "custom": options["weight"]}.get(fit.weight, fit.weight)
        setting = setting_for(ratings.on_scale(None, options["values"]), pair_weight)
        store = setting.ratings.store
        moments = ESTIMATORS[fit.estimator]() if fit.estimator in DIAGNOSE_ESTIMATORS else auto.choose((store,), 2)[0]
        alpha = krippendorff_alpha(setting.ratings, level=_ALPHA_LEVEL.get(fit.weight, "ordinal"))
        if math.isfinite(exact) and (fit.weight, fit.g) != ("nominal", 2):
            exact = kappa(ratings, estimator=moments, weight="nominal").observed_agreement
        try:
            diagnosis = diagnose_setting(setting, moments, level, top=25)
        except LimitError as error:
            notes.append(f"The diagnostics were left out. {error}")
        else:
            notes += diagnosis.notes[len(diagnosis.overall.notes) :]
            figures = _diagnostic_figures(ratings, diagnosis)
        if ESTIMATORS[fit.estimator].likelihood and not store.complete:
            notes.append(
                f"Krippendorff's alpha and the diagnostics use the ratings as given, without {fit.estimator}'s "
                "correction for the gaps."
            )
        elif (
            fit.weight in ("nominal", "linear", "hubert")
            and len(by_g := plot.fits_by_g(ratings, **options | {"estimator": moments})) > 1
        ):
            figures["g"] = _svg(lambda ax: plot.agreement_by_g(by_g, level=level, ax=ax), 2.4)
    fits = {"": fit} if alpha is None else {"": fit, "Krippendorff's": alpha}
    rows = [
        (f"{prefix} {name}".strip(), one.estimate[name], one.se[name], *one.confint(level)[name])
        for prefix, one in fits.items()
        for name in one.coefficients
    ]
    figures["coefficients"] = _svg(lambda ax: plot.coefficients(fits, level=level, ax=ax), 0.8 + 0.3 * len(rows))
    paragraph, references = methods_paragraph(fit, alpha, level, version("agreekit"))
    return {
        "fit": fit,
        "alpha": alpha,
        "read": fit.evidence.sample.ratings.describe(),
        "files": [source.name for source in ratings.sources],
        "percent": f"{100 * level:g}%",
        "exact": exact,
        "coefficients": rows,
        "notes": [(note, isinstance(note, Doubt)) for note in dict.fromkeys(notes)],
        "diagnosis": diagnosis,
        "titles": TITLES,
        "figures": figures,
        "methods": paragraph,
        "references": references,
    }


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
