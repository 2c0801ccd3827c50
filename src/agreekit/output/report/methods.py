"""A paragraph for a paper's methods section, with its references."""

import math
from collections.abc import Sequence
from importlib.metadata import version

from agreekit._util.text import count
from agreekit.estimators import ESTIMATORS
from agreekit.inference.intervals import holds_for
from agreekit.measures.registry import MEASURES
from agreekit.measures.result import Result
from agreekit.results.numbers import confidence

COEFFICIENTS = {
    "Conger": "Conger's kappa (Conger, 1980)",
    "Fleiss": "Fleiss' kappa (Fleiss, 1971)",
    "Brennan-Prediger": "the Brennan-Prediger coefficient (Brennan & Prediger, 1981)",
    "Gwet": "Gwet's coefficient (Gwet, 2008)",
}


def gaps_in_words(name: str) -> str:
    cited = " (Fleiss & Cuzick, 1979)" * (name == "fleiss_cuzick")
    return f"by {ESTIMATORS[name].in_words}{cited}, which assumes {ESTIMATORS[name].assumption}"


def kappa_in_words(fit: Result, name: str) -> str:
    main = "Cohen's kappa (Cohen, 1960)" if name == "Conger" and fit.raters == 2 else COEFFICIENTS[name]
    if fit.weight not in ("nominal", "hubert"):
        main += f" with {fit.weight} weights (Cohen, 1968)"
    if fit.g > 2 and fit.weight != "quadratic":
        by = "unanimity (Hubert, 1977)" if fit.weight == "hubert" else "their Fr\u00e9chet variance (Moss, 2024)"
        main += f", comparing {fit.g} raters at a time by {by}"
    return main


def alpha_in_words(fit: Result) -> str:
    return f"Krippendorff's alpha with the {fit.weight} distance (Krippendorff, 2011)"


def kappa_paragraph(fit: Result, alpha: Result | None, level: float) -> str:
    ratings, (name, *others) = fit.evidence.sample.ratings, fit.coefficients
    sentences = [
        f"Agreement over {count(fit.ratings, 'rating')} of {count(fit.subjects, 'subject')}{by_whom(fit)} was "
        f"measured with {kappa_in_words(fit, name)}.",
        *compared(fit),
    ]
    also = [COEFFICIENTS[other] for other in others]
    also += [] if alpha is None else [alpha_in_words(alpha)]
    if also:
        sentences.append(f"We also report {joined(also)}.")
    if not all(store.complete for store in ratings.stores):
        sentences.append(f"Subjects with missing ratings were kept, {gaps_in_words(fit.estimator)}.")
    sentences.append(intervals_sentence(fit))
    lower, upper = fit.confint(level)[name]
    if math.isfinite(lower):
        sentences.append(f"Kappa was {fit.estimate[name]:.2f} ({confidence(level)} CI {lower:.2f} to {upper:.2f}).")
        if wider := fit.for_other_raters(level):
            sentences.append(
                f"With the delete-one-rater jackknife variance added, so that it holds {holds_for(True)}, the interval "
                f"was {wider[name].lower:.2f} to {wider[name].upper:.2f}."
            )
    return " ".join([*sentences, software()])


def intervals_sentence(fit: Result) -> str:
    clusters = f", summed within {count(fit.clusters, 'cluster')}" if fit.clusters else ""
    return (
        f"Standard errors come from influence functions{clusters}. Confidence intervals use "
        f"{fit.interval_in_words(fit.headline)}. They hold {holds_for()}."
    )


def by_whom(fit: Result) -> str:
    if fit.raters is None:
        return ""
    if any(notice.code == "one-rater-sessions" for notice in fit.first_notices):
        return f" by one rater in {count(fit.raters, 'session')}, which took the place of raters in the analysis,"
    sessions = f" in {count(len(fit.given.sessions), 'session')}" if fit.given.sessions else ""
    return f" by {count(fit.raters, 'rater')}{sessions}"


def compared(fit: Result) -> list[str]:
    if fit.compared_subjects == fit.subjects:
        return []
    return [f"Raters were compared on {rated_twice(fit)}."]


def rated_twice(fit: Result) -> str:
    twice = "twice or more" if fit.given.stores[0].full_size > 2 else "twice"
    return f"the {fit.compared_subjects:,} rated {twice}, of {fit.subjects:,} subjects"


def joined(items: Sequence[str]) -> str:
    """Every item, since a paper cannot say "and 3 more"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def software() -> str:
    return f"Computations used agreekit {version('agreekit')}."


def references_in(paragraph: str) -> list[str]:
    citations = sorted({citation for measure in MEASURES.values() for citation in measure.citations})
    return [citation.reference for citation in citations if f"({citation.key})" in paragraph]
