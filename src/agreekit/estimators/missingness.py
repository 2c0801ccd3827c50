"""Checks that the gaps are unrelated to the ratings, as the moment estimators assume.

The tests and their thresholds are the project's own: see docs/methods.md, under Missingness checks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import CACHE_CELLS, Array, Floats, Ints, distinct_columns, log_choose, ratio, true_in_columns
from agreekit._util.text import count, quote
from agreekit.data import sets
from agreekit.data.store import Block, Store
from agreekit.data.sums import as_distinct_counts, binned_cells, tally, workloads
from agreekit.estimators.advice import Task
from agreekit.estimators.base import Estimator, subject_disagreement
from agreekit.estimators.selection import CERTAIN, SUSPICIOUS, Subsample, find_selection
from agreekit.estimators.two_phase import TwoPhase
from agreekit.kernels.base import Loss
from agreekit.messages.errors import NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy, warning

_ENOUGH_AGREED = 10
_MOST_RATERS_MATCHED = 40
_OWN_MEAN_FROM = 5


@dataclass(frozen=True)
class Gaps:
    """What the checks found. The notices and the refusal apply unless a likelihood estimator takes over."""

    notices: tuple[Notice, ...] = ()
    # The rater whose ratings the gaps follow, if they do, and the p-value of that finding.
    rater: str | None = None
    p_value: float = math.nan
    refusal: NotIdentifiedError | None = None

    @property
    def selection(self) -> str:
        return f"How many others rated a subject depends on the rating that {quote(self.rater)} gave it."


def check_gaps(
    store: Store,
    loss: Loss,
    estimator: Estimator | None,
    task: Task,
    labels: Sequence[Any] | Array,
    clusters: Ints | None = None,
) -> Gaps:
    """Look for a tie-breaker, for selection by one rater's rating, and for more ratings where raters disagree.

    `estimator` is None for the default. The `labels` of measurements are their scores.
    """
    if store.complete:
        return Gaps()
    likelihood = estimator is not None and estimator.likelihood
    finding, selection = tie_breaker(store), None
    subsample = Subsample.of(store, clusters, estimator)
    if finding is None:
        selection = find_selection(subsample, np.asarray(labels) if task.measurements else None)
    if selection is not None and selection.unchecked is not None:
        code, subjects = selection.unchecked
        finding = warning(
            "unchecked-label",
            f"Nobody else rated any of the {count(subjects, 'subject')} that {quote(selection.rater)} rated "
            f"{quote(labels[code])}, so nothing shows how far raters agree on them. Have another rater rate a random "
            "sample of those subjects.",
        )
    if finding is not None:
        if estimator is None or likelihood:
            raise NotIdentifiedError(finding.sentence, *finding.remedies, code=finding.code)
        return Gaps((replace(finding, sentence=f"This estimate is biased. {finding.sentence}"),))
    followed = Gaps() if selection is None else Gaps((), selection.rater, selection.p_value)
    if likelihood:
        return followed
    dependence = _dependence(subsample, loss)
    if dependence is not None and dependence.p_value >= SUSPICIOUS:
        dependence = None
    if dependence is None and selection is None:
        return Gaps()
    lead = "Kappa can allow for this with" if task.choices is None else "To allow for this, use"
    ways: list[dict[str, str]] = [{"estimator": name} for name in list(task.likelihoods())[:2]]
    is_first = selection and selection.rater == store.names[int(np.argmax(workloads(store)))]
    if is_first and task.measurements and task.suits(TwoPhase.name):
        ways = [{"estimator": TwoPhase.name, "weight": task.weight}, *ways[:1]]
    remedies = [Remedy("Or use" if place else lead, **way) for place, way in enumerate(ways)]
    refusal = None
    if dependence and estimator is None and dependence.p_value < CERTAIN and dependence.fewest < dependence.rest / 2:
        refusal = NotIdentifiedError(
            "Extra ratings seem to have been called for by disagreement: subjects with the fewest ratings disagree "
            f"{dependence.fewest / dependence.rest:.0%} as much as the rest. The default estimator is biased then.",
            *remedies,
            code="gaps-not-random",
        )
    # Either cause shows faintly in the other's test, so a refusal gives way only to stronger evidence.
    if selection is not None and (dependence is None or refusal is None or selection.chi_square > dependence.score**2):
        sentence = (
            f"{followed.selection} So ratings are not missing completely at random, and this result may be biased."
        )
        return replace(followed, notices=(warning("gaps-follow-ratings", sentence, *remedies),), refusal=refusal)
    assert dependence is not None
    sentence = (
        f"Subjects with more ratings disagree {'more' if dependence.score > 0 else 'less'} than the others (p "
        f"{'< 0.000001' if dependence.p_value < CERTAIN else '< 0.001'}), so ratings are not missing completely "
        f"at random and this estimate may be biased."
    )
    return Gaps((warning("gaps-not-random", sentence, *remedies),), refusal=refusal)


def _others_agree(part: Block, categories: int) -> tuple[Array, Array]:
    """Per row whether it is unanimous, and per cell whether it is a rating beside two or more that agree."""
    codes = part.codes
    rated = codes < categories
    size = true_in_columns(rated)
    is_lowest, is_highest = codes == codes.min(axis=0), codes == (codes * rated).max(axis=0)
    lowest, highest = true_in_columns(is_lowest), true_in_columns(is_highest)
    unanimous, others = lowest == size, size - 1
    lone = (is_lowest & (highest == others)) | (is_highest & (lowest == others))
    return unanimous, rated & (size > 2) & (unanimous | lone)


def tie_breaker(store: Store) -> Notice | None:
    """Find a rater who hardly ever rated a subject on which the others agree."""
    if store.raters is None or len(store.raters) < 3 or store.complete:
        return None
    raters = len(store.raters)
    agreed, unanimous = np.zeros(raters), np.zeros(store.rows, dtype=bool)
    for part in store.parts(CACHE_CELLS // 8):
        unanimous[part.rows], others_agree = _others_agree(part, store.categories)
        agreed += binned_cells(part.raters, others_agree * store.frequency[part.rows], raters)
        if agreed.min() >= _ENOUGH_AGREED:
            return None
    design = store.design[0]
    beside_two = tally(design, design.frequency * (design.sizes > 2), by_rater=True)[:, 0]
    # The exact test is slow, so it is kept for those who look worst beside the rate among pairs.
    fewest = store.sizes == store.sizes[store.sizes > 1].min(initial=raters)
    rate = float(ratio(store.frequency @ (unanimous & fewest), store.frequency @ fewest))
    shortfall = np.where(agreed < _ENOUGH_AGREED, rate * beside_two - agreed, 0)
    if raters > _MOST_RATERS_MATCHED:
        from scipy.special import bdtr

        # Where a crowd takes turns to break ties, every member is short of agreed subjects and none is the cause.
        usual = ratio(agreed.sum() - agreed, beside_two.sum() - beside_two)
        shortfall *= bdtr(np.round(agreed), np.round(beside_two).astype(np.int64), usual) < 1e-3 / raters
    for rater in np.argsort(-shortfall)[:5]:
        if shortfall[rater] > 2 and _chance_of_so_few(store, int(rater)) < min(CERTAIN, 1e-3 / raters):
            others = [name for place, name in enumerate(store.raters) if place != rater]
            return warning(
                "tie-breaker",
                f"{quote(store.raters[rater])} looks like a tie-breaker: of {count(beside_two[rater], 'subject')} "
                f"rated, the others agree on only {round(agreed[rater])}. Nothing shows how this rater treats the "
                "other subjects.",
                Remedy("Leave the rater out with", raters=others if len(others) <= 12 else ...),
            )
    return None


def _chance_of_so_few(store: Store, rater: int) -> float:
    """The chance that the rater would get so few subjects on which the others agree, by an exact test.

    The count is a sum of hypergeometric ones, over strata of subjects with the same other raters (in a crowd, equally
    many). So a planned design does not fail it.
    """
    others = store.with_raters(np.arange(len(store.names)) != rater)
    agree = np.zeros(store.rows, dtype=bool)
    for part in others.parts():
        agree[part.rows] = _others_agree(part, store.categories)[0]
    like = (
        others.sizes[None]
        if len(store.names) > _MOST_RATERS_MATCHED
        else (others.grid() < store.categories).view(np.uint8)
    )
    stratum, weights, rated = (
        distinct_columns(like)[1],
        store.frequency * (others.sizes > 1),
        others.sizes < store.sizes,
    )
    subjects, agreed, drawn = (np.bincount(stratum, weights * among) for among in (1, agree, rated))
    hits = np.arange(round(weights[agree & rated].sum()) + 1)
    chances = np.ones(1)
    for size, good, taken in zip(subjects[drawn > 0], agreed[drawn > 0], drawn[drawn > 0], strict=True):
        logs = log_choose(good, hits) + log_choose(size - good, taken - hits) - log_choose(size, taken)
        chances = np.convolve(chances, np.exp(logs))[: len(hits)]
    return float(chances.sum())


@dataclass(frozen=True)
class _Dependence:
    score: float
    # The mean disagreement of the subjects with the fewest ratings, and of the others.
    fewest: float
    rest: float

    @property
    def p_value(self) -> float:
        return math.erfc(abs(self.score) / math.sqrt(2))


def _dependence(subsample: Subsample, loss: Loss) -> _Dependence | None:
    """A score test of a subject's disagreement d against its number of ratings r, or None if either is constant.

    The score is sum (r - mean r) (d - mean d) over its standard error, where d is net of `_usual_disagreement`.
    """
    store, clusters = subsample.store, subsample.clusters
    # Subjects with one rating get no weight, rather than a store without them, which would count its pairs anew.
    sizes, is_compared = store.sizes, store.sizes > 1
    if (least := sizes[is_compared].min(initial=store.size_range[1])) == store.size_range[1]:
        return None
    frequency = store.frequency * is_compared
    subjects = frequency.sum()
    counts, counted_row = as_distinct_counts(store) or (store, slice(None))
    raw = subject_disagreement(counts, loss)[counted_row]
    excess = raw - _usual_disagreement(store, loss)
    extra = sizes - frequency @ sizes / subjects
    weighted = frequency * extra
    centred = excess - frequency @ excess / subjects
    terms = weighted * centred
    robust = terms @ (extra * centred) if clusters is None else (np.bincount(clusters, terms) ** 2).sum()
    # Where disagreement is rare, a group of subjects often shows none, and the robust variance is then far too small.
    squared, total = loss.squared(), frequency @ raw
    squares = total if squared is loss else counts.total(subject_disagreement(counts, squared))
    variance = max(robust, (squares / subjects - (total / subjects) ** 2) * 2 * (weighted @ (extra / sizes)))
    if variance < 1e-20:
        return None
    fewest = frequency * (sizes == least)
    means = (float(group @ raw / group.sum()) for group in (fewest, frequency - fewest))
    return _Dependence(float(terms.sum()) / math.sqrt(variance), *means)


def _usual_disagreement(store: Store, loss: Loss) -> Floats | float:
    """For each row, the mean over its pairs of raters of that pair's own mean, so that planned designs pass."""
    if store.raters is None or math.comb(len(store.raters), 2) > limits.RATER_SETS:
        return 0.0
    shared = sets.shared_subjects(store, 2)
    totals = sets.sum_by_set(store, 2, loss.of)
    # Centring a pair that met once at its own mean would erase the evidence, so thin pairs share one mean.
    thin = shared < _OWN_MEAN_FROM
    means = totals / np.maximum(shared, _OWN_MEAN_FROM)
    if thin.any():
        means[thin] = ratio(totals[thin].sum(), shared[thin].sum())
    return sets.sum_over_rated_sets(store, 2, means) / np.maximum(store.sizes * (store.sizes - 1) / 2, 1)
