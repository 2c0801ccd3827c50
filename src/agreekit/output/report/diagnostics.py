"""The part of a report that says where one variable's raters disagree."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from agreekit.analyses.crosstab import crosstab
from agreekit.analyses.diagnose import Diagnosis, diagnosis_beside
from agreekit.inference.intervals import holds_for
from agreekit.kernels.label_sets import PER_LABEL
from agreekit.measures.base import Section
from agreekit.measures.bland_altman.result import BlandAltmanResult
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError, collected
from agreekit.messages.notices import note
from agreekit.messages.syntax import Syntax
from agreekit.output import plot
from agreekit.results.blocks import Beside, Block, Bullets, Facts, Grid, Heading, Text
from agreekit.results.numbers import confidence
from agreekit.results.pictures import Picture

_MOST_CROSSED, _SHOWN_ROWS, _PLOTTED_PAIRS = 20, 10, 6
_ON_CATEGORIES = {
    "raters": (
        "Kappa with the other raters of the same subjects, and how the overall kappa would change without this rater. "
        "Shares are of the rater's own ratings, and an offset is the mean score minus the others'. The order discounts "
        "raters with few ratings."
    ),
    "categories": "Kappa for this category against all others, and the category that it is most often mistaken for.",
    "pairs": "Cohen's kappa on the subjects that both rated.",
    "subjects": "The ones to adjudicate first. A disagreement of 1 is the greatest that the scale allows.",
}
_ON_MEASUREMENTS = {
    "raters": "An offset is the mean of this rater's measurement minus the other raters' of the same subject.",
    "pairs": (
        "The bias is the mean of first minus second, and 95% of such differences are expected between the limits of "
        "agreement. CCC is Lin's concordance correlation."
    ),
    "subjects": "The ones to check first. The SD is that of the subject's measurements.",
}
_LIMITS = (
    "Pairs of raters were compared by their 95% limits of agreement (Bland & Altman, 1986) and the concordance "
    "correlation (Lin, 1989)."
)


def diagnostics(
    fit: Result, level: float, syntax: Syntax, is_alone: bool, subjects: int = 25, pair: Collection[str] = ()
) -> Section:
    """Unless the variable `is_alone` in its report, there are fewer plots and no `subjects`.

    On measurements the first pairs of raters are plotted, or else this `pair`.
    """
    most_pairs = _PLOTTED_PAIRS if is_alone else 1
    if isinstance(fit, BlandAltmanResult):
        return Section(_pair_plots(fit, level, most_pairs, pair))
    counts = _two_raters(fit, level, syntax)
    if counts and not is_alone:
        return Section(counts)
    try:
        found = diagnosis_beside(fit, level, subjects)
    except AgreementError as error:
        left_out = note("no-diagnostics", f"The diagnostics were left out. {error.notice.sentence}")
        return Section([*counts, Bullets.of([left_out], syntax)])
    if found is None:
        return Section(counts)
    blocks = [*counts, *([Heading("Where raters disagree")] if is_alone else []), Bullets.of(found.notices, syntax)]
    weight, is_kappa = found.overall.weight, "kappa" in found._parts["raters"].columns
    if is_kappa and weight != PER_LABEL:
        blocks.append(
            Text(f"The kappas of raters and pairs use {'no' if weight == 'nominal' else weight} weights.", True)
        )
    blocks += [_heat_maps(found)] if is_kappa and is_alone else []
    for name, explanation in (_ON_CATEGORIES if is_kappa else _ON_MEASUREMENTS).items():
        table = found._narrow(name)
        if table.rows and (is_alone or name != "subjects" or weight == PER_LABEL):
            if "lower" in table.columns:
                explanation += f" The intervals hold {holds_for()}."
            blocks += [Grid.of(table, level, _SHOWN_ROWS), Text(explanation, is_hint=True)]
    if is_kappa:
        return Section([*blocks, *(_design(fit, found) if is_alone else [])])
    blocks += [found._picture()] if found._parts["raters"].rows else []
    if found._limits is None:
        return Section(blocks)
    return Section([*blocks, *_pair_plots(found._limits, level, most_pairs, pair)], methods=[_LIMITS])


def _on_axes(draw: Callable[..., object], data: object, **options: Any) -> Callable[[Any], object]:
    return lambda ax: draw(data, ax=ax, **options)


def _two_raters(fit: Result, level: float, syntax: Syntax) -> list[Block]:
    """Their counts and the figures made from them, if they are named and use few enough categories."""
    ratings = replace(fit._given, notices=(), rivals=())
    is_categorical = ratings.scale.kind in ("nominal", "ordinal") and not (
        fit._setting.measurements or ratings.features
    )
    if len(ratings.raters or ()) != 2 or not is_categorical or ratings.scale.size > _MOST_CROSSED:
        return []
    with collected():
        report = crosstab(ratings, level=level).to_report()
    return [
        *(Grid.of(table, level) for table in report.shown),
        Text(f"The intervals hold {holds_for()}.", is_hint=True),
        Facts({name: fact for name, fact in report.facts.items() if name == "Margins"}),
        Bullets.of(report.notices, syntax),
    ]


def _pair_plots(limits: BlandAltmanResult, level: float, most: int, wanted: Collection[str]) -> list[Block]:
    blocks: list[Block] = []
    pairs = [pair for pair in limits._rules.spreads if set(wanted) <= set(pair)]
    if not pairs:
        blocks.append(Text("These two raters share too few subjects for a plot.", is_hint=True))
    if len(pairs) > most:
        first = "the first pair" if most == 1 else f"the first {most} pairs"
        blocks.append(Text(f"The plots show {first}, of {len(pairs):,}.", is_hint=True))
    for first, second in pairs[:most]:
        pair, raters = (first, second), f"raters {first} and {second}"
        caption = f"Bland-Altman plot for {raters}. The bands are {confidence(level)} intervals."
        differences = Picture(_on_axes(plot.bland_altman, limits, pair=pair, level=level), 3.2, caption)
        caption = f"The measurements of {raters}, with the line of equality."
        blocks.append(Beside([differences, Picture(_on_axes(plot.scatter, limits, pair=pair), 3.2, caption, 3.3)]))
    return blocks


def _heat_maps(found: Diagnosis) -> Block:
    pictures = []
    if len(found.pairs) > 1:
        caption = "Kappa for each pair of the most active raters. A grey pair shares too few subjects."
        pictures.append(Picture(_on_axes(plot.rater_pairs, found), 4.0, caption))
    if len(found.confusions) > 1:
        caption = "How often two categories are given to the same subject. Above 1 is more often than by chance."
        pictures.append(Picture(_on_axes(plot.confusion, found), 3.8, caption))
    return Beside(pictures)


def _design(fit: Result, found: Diagnosis) -> list[Block]:
    pictures, ratings, estimator = [], replace(found.overall._given, choices={}), found.overall.estimator
    if fit.weight in ("nominal", "linear", "hubert") and (ratings.store.complete or estimator == fit.estimator):
        by_g = plot.fits_by_g(ratings, estimator=estimator, weight=fit.weight)
        if len(by_g) > 1:
            caption = "Agreement when more than two raters are compared at a time."
            pictures.append(Picture(_on_axes(plot.agreement_by_g, by_g, level=found.level), 2.4, caption))
    if ratings.raters is not None and ratings.identity.names_rows and not ratings.store.complete:
        height = min(4.0, 1.0 + 0.2 * len(ratings.raters))
        pictures.append(Picture(_on_axes(plot.who_rated_what, ratings), height, "Who rated what. Dark is rated."))
    return [Heading("The design"), Beside(pictures)] if pictures else []
