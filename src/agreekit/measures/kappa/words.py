"""What the kappas are called, and their part of a report."""

import math
from dataclasses import replace
from typing import NamedTuple

from agreekit._util.text import joined, listing
from agreekit.inference.intervals import holds_for
from agreekit.measures.base import Citation, Section
from agreekit.measures.kappa.vector import VectorModel
from agreekit.measures.krippendorff import Krippendorff
from agreekit.measures.result import Result, axis_title
from agreekit.measures.run import run
from agreekit.results.blocks import Block, Grid, Text
from agreekit.results.pictures import Picture
from agreekit.results.report import Table

CITATIONS: tuple[Citation, ...] = (
    Citation(
        "Brennan & Prediger, 1981",
        "Brennan, R. L., & Prediger, D. J. (1981). Coefficient kappa: Some uses, misuses, and alternatives. "
        "Educational and Psychological Measurement, 41, 687-699.",
    ),
    Citation(
        "Cohen, 1960",
        "Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational and Psychological "
        "Measurement, 20, 37-46.",
    ),
    Citation(
        "Cohen, 1968",
        "Cohen, J. (1968). Weighted kappa: Nominal scale agreement with provision for scaled disagreement or "
        "partial credit. Psychological Bulletin, 70, 213-220.",
    ),
    Citation(
        "Conger, 1980",
        "Conger, A. J. (1980). Integration and generalization of kappas for multiple raters. Psychological "
        "Bulletin, 88, 322-328.",
    ),
    Citation(
        "Fleiss, 1971",
        "Fleiss, J. L. (1971). Measuring nominal scale agreement among many raters. Psychological Bulletin, "
        "76, 378-382.",
    ),
    Citation(
        "Fleiss, Cohen & Everitt, 1969",
        "Fleiss, J. L., Cohen, J., & Everitt, B. S. (1969). Large sample standard errors of kappa and weighted kappa. "
        "Psychological Bulletin, 72, 323-327.",
    ),
    Citation(
        "Fleiss & Cuzick, 1979",
        "Fleiss, J. L., & Cuzick, J. (1979). The reliability of dichotomous judgments: Unequal numbers of "
        "judges per subject. Applied Psychological Measurement, 3, 537-542.",
    ),
    Citation(
        "Gwet, 2008",
        "Gwet, K. L. (2008). Computing inter-rater reliability and its variance in the presence of high "
        "agreement. British Journal of Mathematical and Statistical Psychology, 61, 29-48.",
    ),
    Citation(
        "Scott, 1955",
        "Scott, W. A. (1955). Reliability of content analysis: The case of nominal scale coding. Public Opinion "
        "Quarterly, 19, 321-325.",
    ),
    Citation("Hubert, 1977", "Hubert, L. (1977). Kappa revisited. Psychological Bulletin, 84, 289-297."),
    Citation(
        "Moss, 2024",
        "Moss, J. (2024). Measures of agreement with multiple raters: Fr\u00e9chet variances and inference. "
        "Psychometrika, 89(2), 517-541. doi:10.1007/s11336-023-09945-2",
    ),
)


class _Name(NamedTuple):
    name: str
    source: str


_NAMES = {
    "Conger": _Name("Conger's kappa", "Conger, 1980"),
    "Fleiss": _Name("Fleiss' kappa", "Fleiss, 1971"),
    "Brennan-Prediger": _Name("Brennan-Prediger", "Brennan & Prediger, 1981"),
    "Gwet": _Name("Gwet's AC1", "Gwet, 2008"),
}
_FOR_TWO = {"Conger": _Name("Cohen's kappa", "Cohen, 1960"), "Fleiss": _Name("Scott's pi", "Scott, 1955")}
_UNWEIGHTED = ("nominal", "hubert")
# Krippendorff's distance for each weight that has one. The others get his ordinal distance.
_DISTANCES = {"nominal": "nominal", "hubert": "nominal", "quadratic": "interval", "ratio": "ratio"}
_WITHOUT_ORDER = ("custom", "circular")


def _name(fit: Result, name: str) -> _Name:
    found = _FOR_TWO[name] if fit.raters == 2 and name in _FOR_TWO else _NAMES[name]
    return found if fit.weight in _UNWEIGHTED else found._replace(name=found.name.replace("AC1", "AC2"))


def called(fit: Result, name: str) -> str:
    weights = "" if fit.weight in _UNWEIGHTED else f", {fit.weight}-weighted"
    return _name(fit, name).name + weights + (f", g = {fit.g}" if fit.g > 2 else "")


def _cited(fit: Result, name: str) -> str:
    own, source = _name(fit, name)
    return f"the {own} coefficient ({source})" if name == "Brennan-Prediger" else f"{own} ({source})"


def in_words(fit: Result, name: str) -> str:
    words = _cited(fit, name)
    words += ", unweighted" if fit.weight in _UNWEIGHTED else f" with {fit.weight} weights (Cohen, 1968)"
    if fit.g > 2 and fit.weight != "quadratic":
        by = "unanimity (Hubert, 1977)" if fit.weight == "hubert" else "their Fr\u00e9chet variance (Moss, 2024)"
        words += f", comparing {fit.g} raters at a time by {by}"
    if isinstance(model := fit._evidence.refit, VectorModel):
        shares = zip(fit._given.features or (), model.shares, strict=True)
        words += f", over the features {listing((f'{name} (share {share:.3g})' for name, share in shares), most=12)}"
    return words


def section(fit: Result, level: float) -> Section:
    """All the kappas, and Krippendorff's alpha, which many readers ask for."""
    fits, also, caption = (
        [fit],
        [_cited(fit, name) for name in fit.coefficients[1:]],
        "The coefficients differ in what they count as chance.",
    )
    if fit._given.features is None:
        distance = _DISTANCES.get(fit.weight, "nominal" if fit.weight in _WITHOUT_ORDER else "ordinal")
        alpha = run(Krippendorff(distance), replace(fit._given, rivals=())).with_interval(fit._chosen_interval)
        fits, also = [fit, alpha], [*also, Krippendorff.in_words(alpha, alpha.headline)]
        if fit.g > 2 or fit.weight not in _DISTANCES:
            caption += f" Alpha differs from the kappas in its weights too: it uses the {distance} distance."
    lines = [
        (one._family.called(one, name), one.estimate[name], *ends)
        for one in fits
        for name, ends in one.confint(level).items()
    ]
    table = Table(("coefficient", "estimate", "lower", "upper"), lines)
    general = [ends for one in fits for ends in (one._for_other_raters(level) or {}).values()]
    hint = f"CI, confidence interval, which holds {holds_for()}."
    if len(general) == len(lines):
        rows = [(*line, *ends) for line, ends in zip(lines, general, strict=True)]
        table = Table((*table.columns, "general_lower", "general_upper"), rows)
    if math.isfinite(fit.exact_agreement):
        hint += f" Exact agreement is {fit.exact_agreement:.1%}."
    if (fit.weight, fit.g) != ("nominal", 2) and math.isfinite(fit.observed_agreement):
        among = f" among {fit.g} raters at a time" if fit.g > 2 else ""
        hint += f" Weighted agreement{among} is {fit.observed_agreement:.1%}."
    blocks: list[Block] = [
        Grid.of(table, level),
        Text(hint, True),
        Picture.of_intervals(lines, axis_title(level), caption),
    ]
    return Section(blocks, methods=[f"We also report {joined(also)}."] if also else [])
