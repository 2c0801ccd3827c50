"""Whether numbers behave as codes: do ratings that disagree lie as far apart as chance would put them?

The test and its thresholds are the project's own: see docs/methods.md, under Kinds of scale.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Floats, Ints
from agreekit._util.text import count, listing
from agreekit.data.ratings import Ratings
from agreekit.data.scale import MOST_GRADES
from agreekit.data.store import Block, Store
from agreekit.data.sums import category_counts
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note, warning

# A sample this large settles the question, so the cost does not grow with the input.
_SUBJECTS = 1000
_PAIRS_PER_SUBJECT = 200
_FEW_CATEGORIES = 20
# Disagreements are near misses below this share of the distance that chance gives.
_NEAR = 0.9
# Codes in random order come first among their own shuffles in 1 sample of 400.
_SHUFFLES = 399
_STANDARD_ERRORS = 3
_FEW_SUBJECTS = 15
_MOSTLY_DISTINCT = 0.5
# Where this share of the pairs of ratings disagree, values do not recur even within a subject, and more are needed.
_MOSTLY_UNEQUAL = 0.8
_FEW_SUBJECTS_IF_UNEQUAL = 50


def taken_as_codes(ratings: Ratings, for_measurements: Remedy, *others: Remedy) -> Ratings:
    """The ratings as codes, with a note. Measurements are an error, since their nominal kappa is near 0."""
    scale = ratings.scale
    if scale.declared or scale.numbers is None:
        return ratings
    if scale.kind != "measurement" and not np.count_nonzero(scale.numbers % 1):
        return ratings
    numbers = f"numbers with {count(scale.size, 'distinct value')} ({listing(scale.labels[:6], scale.size)})"
    found = _Disagreements.of(ratings.stores)
    if not _behave_as_codes(ratings, found):
        raise AgreementError(
            f"The ratings are {numbers}, which look like measurements or grades, and not like codes. Say how to "
            "compare them. For measurements, `icc()` gives the usual coefficient.",
            for_measurements,
            *others,
            code="may-be-measurements",
        )
    sentence = f"The ratings are {numbers}. They were compared as codes, so a near miss counts as a full disagreement."
    notice = warning if found and found.share > _MOSTLY_UNEQUAL else note
    return ratings.noting([notice("taken-as-codes", sentence, for_measurements)])


def behave_as_codes(ratings: Ratings) -> bool:
    """Whether numeric ratings may be compared as nominal without being asked to. Other labels always may."""
    ratings = ratings.with_sorted_scale()
    return ratings.scale.numbers is None or _behave_as_codes(ratings, _Disagreements.of(ratings.stores))


def _behave_as_codes(ratings: Ratings, found: "_Disagreements | None") -> bool:
    numbers = ratings.scale.numbers
    assert numbers is not None
    needed = _FEW_SUBJECTS_IF_UNEQUAL if found and found.share > _MOSTLY_UNEQUAL else _FEW_SUBJECTS
    hardly_recur = len(numbers) > _MOSTLY_DISTINCT * ratings.rating_count
    if (numbers % 1).any() or (hardly_recur and ratings.subject_count < needed):
        return False
    if found is None:
        return True
    places = np.arange(len(found.shares))
    nearness = found.nearness(places)
    # Shuffling the codes, and not the subjects, keeps a few pairs of codes that are often confused from passing for
    # near misses when they happen to be neighbours.
    generator = np.random.default_rng(0)
    return nearness >= _NEAR or any(
        found.nearness(generator.permutation(places)) <= nearness + 1e-12 for _ in range(_SHUFFLES)
    )


def look_like_grades(ratings: Ratings) -> bool:
    """Whether disagreements on a short scale are near misses. It has too few orders for a test by shuffling."""
    scale = ratings.scale
    if not scale.may_be_grades or scale.size > MOST_GRADES or (found := _Disagreements.of(ratings.stores)) is None:
        return False
    places = np.arange(len(found.shares))
    apart, chances = np.abs(places[:, None] - places), np.outer(found.shares, found.shares)
    mean, square = (np.average(apart**power, weights=chances * (apart > 0)) for power in (1, 2))
    error = math.sqrt(max(square / mean**2 - 1, 0) / found.subjects)
    return found.nearness(places) < min(_NEAR, 1 - _STANDARD_ERRORS * error)


@dataclass(frozen=True)
class _Disagreements:
    """Pairs of different labels on one subject, by their ranks among the labels in the sample."""

    first: Ints
    second: Ints
    weights: Floats
    # Each label's share of all the ratings that were compared.
    shares: Floats
    # How many subjects the disagreements are worth.
    subjects: float
    # The share of all pairs of ratings that disagree.
    share: float

    @classmethod
    def of(cls, stores: tuple[Store, ...]) -> "_Disagreements | None":
        pairs, total, squares = [], 0.0, 0.0
        for store in stores:
            for part, frequency in _sampled(store):
                first, second, weights = _pairs(part, store.categories)
                by_subject = (weights * (first != second)).sum(axis=0)
                total, squares = total + frequency @ by_subject, squares + frequency @ by_subject**2
                pairs.append([values[weights > 0] for values in (first, second, weights * frequency)])
        if not total:
            return None
        first, second, weights = map(np.concatenate, zip(*pairs, strict=True))
        ranks = np.unique([first, second], return_inverse=True)[1].reshape(2, -1)
        shares = np.bincount(ranks.ravel(), np.tile(weights, 2)) / (2 * weights.sum())
        keys, pair = np.unique((ranks[0] * len(shares) + ranks[1])[first != second], return_inverse=True)
        merged = np.bincount(pair, weights[first != second]) / total
        return cls(keys // len(shares), keys % len(shares), merged, shares, total**2 / squares, total / weights.sum())

    def nearness(self, places: Ints) -> float:
        """The mean distance of a disagreement, as a share of that by chance, with the labels standing at `places`."""
        below = np.cumsum(np.bincount(places, self.shares))
        by_chance = 2 * (below @ (1 - below)) / (1 - self.shares @ self.shares)
        return float(self.weights @ np.abs(places[self.first] - places[self.second]) / by_chance)


def _sampled(store: Store) -> Iterator[tuple[Block, Floats]]:
    """Rows that were rated twice or more, with how many subjects each stands for."""
    rows = np.flatnonzero(store.sizes > 1)
    times = store.frequency[rows]
    if len(rows) > _SUBJECTS:
        ends = np.cumsum(times)
        drawn = np.searchsorted(ends, np.random.default_rng(0).random(_SUBJECTS) * ends[-1])
        rows, times = rows[drawn], np.ones(_SUBJECTS)
    frequency = np.bincount(rows, times, store.rows).astype(float, copy=False)
    for block in store.blocks:
        if len(which := np.flatnonzero(frequency[block.rows])):
            part = block.part(which)
            yield part, frequency[part.rows]


def _pairs(part: Block, categories: int) -> tuple[Ints, Ints, Floats]:
    """Two codes and Krippendorff's weight 1 / (r - 1) for each time that they meet, all (pairs of slots, rows)."""
    codes = part.codes
    by_category = part.counts is not None or categories < min(part.slots, _FEW_CATEGORIES)
    if by_category:
        codes, counts = np.arange(categories)[:, None], category_counts(part, categories).astype(float)
    else:
        counts = (codes < categories).astype(float)
    codes, slots = np.broadcast_to(codes, counts.shape), len(counts)
    # Only pairs of raters may be sampled: a sample of the pairs of categories would have distances of its own.
    if by_category or slots**2 <= _PAIRS_PER_SUBJECT:
        first, second = np.nonzero(counts @ counts.T)
    else:
        first, second = np.random.default_rng(0).integers(slots, size=(2, _PAIRS_PER_SUBJECT))
    meetings = counts[first] * (counts[second] - (first == second)[:, None])
    return codes[first], codes[second], meetings / (counts.sum(axis=0) - 1)
