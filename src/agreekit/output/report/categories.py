"""The report on categories, which leads with kappa."""

import math
from dataclasses import replace

from agreekit.analyses.crosstab import crosstab
from agreekit.analyses.crosstab.shares import Figure
from agreekit.analyses.diagnose import DIAGNOSE_ESTIMATORS, Diagnosis, diagnose_setting
from agreekit.data.ratings import Ratings
from agreekit.estimators import ESTIMATORS, auto
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import holds_for
from agreekit.kernels.weights import Weight
from agreekit.measures.kappa import Kappa
from agreekit.measures.krippendorff import krippendorff_alpha
from agreekit.measures.result import Result
from agreekit.measures.run import prepare
from agreekit.messages.errors import LimitError
from agreekit.messages.notices import Notice, note
from agreekit.messages.syntax import Syntax
from agreekit.output import plot
from agreekit.output.report.methods import kappa_paragraph
from agreekit.output.report.parts import added_by, diagnostic, methods_section, no_diagnostics, scope, what_was_read
from agreekit.results.blocks import Beside, Block, Bullets, Facts, Grid, Heading, Lead, Picture, Text, cell
from agreekit.results.numbers import confidence
from agreekit.results.report import Table

_MOST_CROSSED = 20
_ALPHA_LEVEL = {
    "nominal": "nominal",
    "hubert": "nominal",
    "custom": "nominal",
    "circular": "nominal",
    "quadratic": "interval",
    "ratio": "ratio",
}
_SAME_WEIGHTS = {("nominal", "nominal"), ("hubert", "nominal"), ("quadratic", "interval"), ("ratio", "ratio")}


def kappa_page(fit: Result, weight: Weight | None, level: float, syntax: Syntax) -> list[Block]:
    alpha, notices, ratings = None, list(fit.notices), _ratings_of(fit)
    details: list[Block] = []
    if ratings.features is None:
        alpha = krippendorff_alpha(ratings, level=_ALPHA_LEVEL.get(fit.weight, "ordinal"))
        alpha = alpha.with_interval(fit.chosen_interval)
        details += crosstab_blocks(fit, level, syntax) if fit.raters == 2 else []
        diagnosis, added = diagnosis_of(fit, weight, level)
        notices += added
        if diagnosis is not None:
            details += [Heading("Where raters disagree"), _heat_maps(diagnosis), *table_blocks(diagnosis)]
            subjects = "The ones to adjudicate first. A disagreement of 1 is the greatest that the scale allows."
            details += diagnostic(diagnosis, "subjects", subjects, 10)
        if design := _design(fit, ratings, weight, level):
            details += [Heading("The design"), Beside([[picture] for picture in design])]
    method = fit.title if alpha is None else f"{fit.title}; {alpha.title}"
    facts = {"Ratings": ratings.describe(), "Scale": fit.scale, "Method": method}
    return [
        _lead(fit, level),
        *what_was_read(ratings.sources, facts, notices, syntax),
        Heading("Coefficients"),
        _coefficients(fit, alpha, level),
        *details,
        *methods_section(kappa_paragraph(fit, alpha, level)),
    ]


def diagnosis_of(fit: Result, weight: Weight | None, level: float) -> tuple[Diagnosis | None, list[Notice]]:
    """The diagnostics under the fit's weights, and the notices that they add to its own."""
    ratings, notices = _ratings_of(fit), []
    if _models_gaps(fit):
        sentence = (
            f"Krippendorff's alpha and the diagnostics use the ratings as given, without {fit.estimator}'s "
            "correction for the gaps."
        )
        notices.append(note("uncorrected-diagnostics", sentence))
    in_pairs = Kappa(_moments(fit), "nominal" if fit.weight == "hubert" else _weight_of(fit, weight))
    try:
        diagnosis = diagnose_setting(in_pairs, prepare(in_pairs, ratings), level, top=25)
    except LimitError as error:
        return None, [no_diagnostics(error), *notices]
    return diagnosis, [*added_by(diagnosis), *notices]


def crosstab_blocks(fit: Result, level: float, syntax: Syntax) -> list[Block]:
    """Two raters' counts and the figures made from them, if they are named and use few enough categories."""
    ratings = replace(fit.given, notices=(), rivals=())
    if ratings.raters is None or ratings.scale.kind not in ("nominal", "ordinal") or ratings.scale.size > _MOST_CROSSED:
        return []
    found = crosstab(ratings, level=level)
    (pair,) = found.pairs.values()
    rows = [(name, label or "", *figure) for (name, label), figure in pair.figures.items()]
    figures = Table(("figure", "category", *Figure._fields), rows)
    hint = f"The rows are {pair.first}'s ratings, and the columns {pair.second}'s. "
    hint += f"The {confidence(level)} intervals hold {holds_for()}."
    margins = {name: fact for name, fact in found.facts.items() if name == "Margins"}
    return [
        Heading("The two raters' counts", 3),
        Text(hint, is_hint=True),
        Grid(pair.counts_table()),
        Facts(margins),
        Grid(figures),
        Bullets.of(found.notices, syntax),
    ]


def table_blocks(diagnosis: Diagnosis) -> list[Block]:
    raters = (
        "Kappa with the other raters of the same subjects, and how the overall kappa would change without this rater. "
        "Shares are of the rater's own ratings, and an offset is the mean score minus the others'. The order discounts "
        "raters with few ratings."
    )
    categories = "Kappa for this category against all others, and the category that it is most often mistaken for."
    return [
        *diagnostic(diagnosis, "raters", raters),
        *diagnostic(diagnosis, "categories", categories),
        *diagnostic(diagnosis, "pairs", "Cohen's kappa on the subjects that both rated.", 10),
    ]


def _ratings_of(fit: Result) -> Ratings:
    return replace(fit.evidence.sample.ratings, rivals=()).with_sorted_scale()


def _weight_of(fit: Result, weight: Weight | None) -> Weight | None:
    return weight if fit.weight == "custom" else fit.weight


def _models_gaps(fit: Result) -> bool:
    return (
        ESTIMATORS[fit.estimator].likelihood or fit.estimator == "two_phase"
    ) and not fit.evidence.sample.ratings.store.complete


def _moments(fit: Result) -> Estimator:
    if fit.estimator in DIAGNOSE_ESTIMATORS:
        return ESTIMATORS[fit.estimator]()
    return auto.choose((_ratings_of(fit).store,), 2)[0]


def _lead(fit: Result, level: float) -> Lead:
    hint, exact = "A kappa of 0 is what chance gives, and 1 is perfect agreement.", fit.exact_agreement
    same = [f"Two raters give the same rating {cell(100 * exact, 0)}% of the time."] * math.isfinite(exact)
    if not math.isfinite(float(fit)):
        return Lead("Kappa is undefined", " ".join(["; the notes say why.", *same]), hint)
    lower, upper = fit.confint(level)[fit.headline]
    name = fit.headline + f", {fit.weight} weights" * (fit.weight != "nominal") + f", g = {fit.g}" * (fit.g > 2)
    interval = f"; {confidence(level)} interval {cell(lower)} to {cell(upper)}, {holds_for()}" * math.isfinite(lower)
    return Lead(f"Kappa {cell(float(fit))}", " ".join([f" ({name}{interval}).", *scope(fit, level), *same]), hint)


def _coefficients(fit: Result, alpha: Result | None, level: float) -> Block:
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
    hint = f"Limits of the {confidence(level)} {fit.default_interval} interval, {holds_for()}."
    if math.isfinite(fit.exact_agreement):
        hint += f" Exact agreement is {fit.exact_agreement:.1%}."
    if (fit.weight, fit.g) != ("nominal", 2) and math.isfinite(fit.observed_agreement):
        among = f" among {fit.g} raters at a time" * (fit.g > 2)
        hint += f" Weighted agreement{among} is {fit.observed_agreement:.1%}."
    tables: list[Block] = [Grid(Table(("coefficient", "estimate", "se", "lower", "upper"), rows), 3), Text(hint, True)]
    if general:
        tables.append(Grid(Table(("coefficient", "general_lower", "general_upper"), general), 3))
        tables.append(Text(f"Limits of the {confidence(level)} interval {holds_for(True)}.", is_hint=True))
    picture = Picture(lambda ax: plot.coefficients(fits, level=level, ax=ax), 1 + 0.3 * len(rows), _caption(fit, alpha))
    return Beside([tables, [picture]])


def _caption(fit: Result, alpha: Result | None) -> str:
    if alpha is None or (fit.g == 2 and (fit.weight, alpha.weight) in _SAME_WEIGHTS):
        return "The coefficients differ in what they count as chance."
    at_a_time = f" on {fit.g} raters at a time" if fit.g > 2 else ""
    return (
        f"Alpha differs from the kappas in its weights: it uses the {alpha.weight} distance, and they use {fit.weight} "
        f"weights{at_a_time}. Among themselves, the kappas differ in what they count as chance."
    )


def _heat_maps(diagnosis: Diagnosis) -> Block:
    pictures = []
    if len(diagnosis.pairs) > 1:
        caption = "Kappa for each pair of the most active raters. A grey pair shares too few subjects."
        pictures.append(Picture(lambda ax: plot.rater_pairs(diagnosis, ax=ax), 4.0, caption))
    if len(diagnosis.confusions) > 1:
        caption = "How often two categories are given to the same subject. Above 1 is more often than by chance."
        pictures.append(Picture(lambda ax: plot.confusion(diagnosis, ax=ax), 3.8, caption))
    return Beside([[picture] for picture in pictures])


def _design(fit: Result, ratings: Ratings, weight: Weight | None, level: float) -> list[Picture]:
    pictures = []
    if fit.weight in ("nominal", "linear", "hubert") and not _models_gaps(fit):
        by_g = plot.fits_by_g(ratings, estimator=_moments(fit), weight=_weight_of(fit, weight))
        if len(by_g) > 1:
            caption = "Agreement when more than two raters are compared at a time."
            pictures.append(Picture(lambda ax: plot.agreement_by_g(by_g, level=level, ax=ax), 2.4, caption))
    if ratings.raters is not None and ratings.identity.names_rows and not ratings.store.complete:
        height = min(4.0, 1.0 + 0.2 * len(ratings.raters))
        pictures.append(
            Picture(lambda ax: plot.who_rated_what(ratings, ax=ax), height, "Who rated what. Dark is rated.")
        )
    return pictures
