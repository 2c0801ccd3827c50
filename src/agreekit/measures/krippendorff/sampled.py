"""Krippendorff's alpha under a distance function, for more distinct ratings than a table of distances can hold.

D is exact. E is the mean distance of seeded pairs of ratings, and its sampling variance times (D / E²)² is added to the
variance of alpha. See docs/methods.md, under Spans and boxes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Floats, Ints, ratio, renumber, spans
from agreekit._util.progress import one_by_one
from agreekit._util.text import count
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.estimators.base import subjects_with
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, ratio_of_sums
from agreekit.inference.effective_size import pseudo_weight
from agreekit.inference.sample import Sample
from agreekit.measures.base import Measured, Method, Model
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note

_CHANCE_PAIRS = 500_000
_CHECKED_PAIRS = 1_000
_TOLERANCE = 1e-9

Distance = Callable[[Any, Any], float]


def rated_once(subjects: float) -> tuple[Notice, ...]:
    sentence = f"Krippendorff's alpha leaves out {count(subjects, 'subject')} with only one rating."
    return (note("rated-once", sentence),) if subjects else ()


def sampled_alpha(ratings: Ratings, distance: Distance) -> Method:
    store, labels = ratings.store, ratings.scale.labels
    lone = store.subjects - subjects_with(store, 2)
    keys = renumber(RaterPairs.of(store).keys(len(labels)), len(labels) ** 2)[0]
    row, _, code = store.entries()
    generator = np.random.default_rng(0)
    code = generator.permutation(code[store.sizes[row] > 1].astype(np.int64))
    # Every rating has equally many partners, which leaves much less noise than independent draws.
    steps = 1 + generator.permutation(len(code) - 1)[: math.ceil(_CHANCE_PAIRS / len(code))]
    limits.require(len(keys) + len(steps) * len(code), limits.DISTANCE_CALLS, "calls of the distance function")
    chance = np.hstack([np.stack([code, np.roll(code, step)]) for step in steps.tolist()])
    distances = _distances(distance, labels, np.hstack([np.divmod(keys, len(labels)), chance]))
    model = _SampledAlpha(keys, distances[: len(keys)], chance, distances[len(keys) :], np.bincount(code))
    sentence = (
        f"There are {count(len(labels), 'distinct rating')}, so chance disagreement is estimated from "
        f"{chance.shape[1]:,} seeded pairs of them. The standard error includes that noise."
    )
    notices = [note("sampled-chance", sentence), *rated_once(lone)]
    sample = Sample(ratings, ratings.stores, slice(None))
    return Method("Krippendorff's alpha, custom distance", "krippendorff", "custom", sample, model, notices)


def _distances(distance: Distance, labels: Array, pairs: Ints) -> Floats:
    """The distance of each of the `pairs` (2, pairs), scaled to at most 1. Symmetry is checked on some of them."""

    def between(first: Ints, second: Ints) -> Floats:
        with one_by_one("Comparing ratings", list(spans(len(first), cells=_CHECKED_PAIRS))) as each:
            found = [value for span in each for value in map(distance, labels[first[span]], labels[second[span]])]
        try:
            values = np.array(found, dtype=float).reshape(len(found))
        except (TypeError, ValueError):
            raise AgreementError("The distance function must return one number.") from None
        if not np.isfinite(values).all():
            raise AgreementError("The distance function gave a missing or infinite value. It must give a finite one.")
        return values

    values, some = between(*pairs), pairs[:, -_CHECKED_PAIRS:]
    tolerance, own = _TOLERANCE * np.abs(values).max(), between(some[0], some[0])
    if np.abs(between(*some[::-1]) - values[-_CHECKED_PAIRS:]).max() > tolerance:
        raise AgreementError("The distance function must be symmetric, but it depends on the order of two ratings.")
    if np.abs(own - 1).max() <= _TOLERANCE:
        values, own = 1 - values, 1 - own
    if np.abs(own).max() > tolerance or values.min() < -tolerance:
        raise AgreementError("A distance must be 0 between a rating and itself, and never negative.")
    return np.asarray(np.maximum(values, 0) / (values.max() or 1.0))


@dataclass(frozen=True)
class _SampledAlpha(Model):
    """`within` has the distance of each of the `keys` of `RaterPairs`, and `apart` that of each pair in `chance`."""

    keys: Ints
    within: Floats
    chance: Ints
    apart: Floats
    # How often each code was among the ratings that `chance` was drawn from. A resample reweighs the same pairs.
    uses: Ints
    counts_work = True

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, pairs = stores[0], RaterPairs.of(stores[0])
        informative, sizes = subjects_with(store, 2), store.sizes * (store.sizes > 1.0)
        distances = self.within[np.searchsorted(self.keys, pairs.keys(store.categories))]
        totals = np.bincount(pairs.row, 2 * distances * pairs.weight, store.rows).astype(float)
        observed = ratio_of_sums(store.frequency, totals, sizes.astype(float))
        row, _, code = store.entries()
        row, code = row[sizes[row] > 0], code[sizes[row] > 0]
        weights = ratio(np.bincount(code, store.frequency[row], len(self.uses)), self.uses)[self.chance].prod(axis=0)
        if not weights.any():
            return Measured({"alpha": Coefficient(Statistic(math.nan))})
        weights /= weights.sum()
        mean, square = float(weights @ self.apart), float(weights @ self.apart**2)

        def influence() -> Floats:
            ends, both = self.chance.ravel(), np.tile(weights, 2)
            gaps = ratio(np.bincount(ends, both * np.tile(self.apart - mean, 2)), np.bincount(ends, both))
            return np.asarray(2 * np.bincount(row, gaps[code], store.rows) * store.subjects / store.total(sizes))

        alpha = chance_corrected(observed, Statistic.measured(mean, influence))
        noise = (observed.value / mean**2) ** 2 * float(weights**2 @ (self.apart - mean) ** 2) if mean else 0.0
        worth = partial(_worth, informative, mean, square)
        return Measured({"alpha": Coefficient(alpha, worth, informative=informative, noise=noise)})


def _worth(informative: float, mean: float, square: float, most: float) -> float:
    return pseudo_weight(min(most, informative), mean, square)
