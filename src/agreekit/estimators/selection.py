"""Checks of whether a rater's own rating decides how many others rate the subject.

For each rater, an F test relates the number of other raters to the label, or to the rank of the score. The tests and
their thresholds are the project's own: see docs/methods.md, under Missingness checks.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util.arrays import (
    CACHE_CELLS,
    Array,
    Floats,
    Ints,
    binned,
    code_type,
    distinct_values,
    log_choose,
    ratio,
    renumber,
)
from agreekit.data import sets
from agreekit.data.store import Store
from agreekit.data.sums import binned_cells
from agreekit.estimators.base import Estimator
from agreekit.estimators.pooled import FleissCuzick

_ENOUGH = 10
CERTAIN, SUSPICIOUS = 1e-6, 1e-3
# Scores have to be ranked, so fewer of them are tested than of labels.
_SCORES_TESTED = 50_000
_RATINGS, _PAIRS = 200_000, 2_000_000
# Among very many raters, those would be too few subjects.
_SUBJECTS, _MOST_PAIRS = 2000, 100_000_000
# A fit from counts is so quick that the tests would take most of its time, unless they see only a small share anyway.
_FOR_COUNTS, _CHEAP_SHARE = 1 / 3, 1 / 8


@dataclass(frozen=True)
class Subsample:
    """The subjects on which the gaps are tested: those of `whole` that have a rating, or a seeded sample of them.

    A dependence that is too weak to show among so many hardly moves an estimate.
    """

    whole: Store
    store: Store
    clusters: Ints | None

    @classmethod
    def of(cls, whole: Store, clusters: Ints | None, estimator: Estimator | None = None) -> "Subsample":
        """As many subjects as the tests need under this estimator, where None stands for the default."""
        share = _RATINGS / max(whole.stored_ratings, 1)
        # A likelihood needs no test on pairs of ratings.
        if estimator is None or not estimator.likelihood:
            pairs = max(sets.set_visits(whole, 2), 1)
            share = max(share, _PAIRS / pairs, min(_SUBJECTS / whole.rows, _MOST_PAIRS / pairs))
        if isinstance(estimator, FleissCuzick):
            share = min(share, max(share * _FOR_COUNTS, _CHEAP_SHARE))
        return cls(whole, whole, clusters).sampled(share)

    def sampled(self, share: float) -> "Subsample":
        store = self.store
        if share >= 1:
            if store.size_range[0] > 0:
                return self
            kept = store.sizes > 0
            sample = store.take(kept)
        elif store.subjects == store.rows:
            # One row from each stretch of the table takes far fewer random numbers than a toss for each row.
            stretches = int(share * store.rows)
            places = (np.arange(stretches) + np.random.default_rng(0).random(stretches)) / share
            kept = np.zeros(store.rows, dtype=bool)
            kept[np.minimum(places.astype(np.intp), store.rows - 1)] = True
            kept &= store.sizes > 0
            sample = store.take(kept)
        else:
            drawn = np.random.default_rng(0).binomial(store.frequency.astype(np.int64), share) * (store.sizes > 0)
            kept, sample = drawn > 0, store.reweighted(np.asarray(drawn, dtype=float))
        return Subsample(self.whole, sample, None if self.clusters is None else self.clusters[kept])


@dataclass(frozen=True)
class Selection:
    """How many others rate a subject depends on this rater's rating."""

    rater: str
    chi_square: float
    # Allowing for the number of raters tested.
    p_value: float = 0.0
    # The code of a label whose subjects nobody else rated, and how many those are.
    unchecked: tuple[int, float] | None = None


def find_selection(subsample: Subsample, scores: Floats | None) -> Selection | None:
    """The rater with the strongest dependence, if it is clear. `scores` are given for measurements."""
    whole = subsample.whole
    if whole.raters is None or whole.size_range[0] == whole.size_range[1]:
        return None
    if scores is not None and subsample.store.rows:
        subsample = subsample.sampled(_SCORES_TESTED / subsample.store.stored_ratings)
    if not subsample.store.rows:
        return None
    entries = _Entries.of(subsample.store)
    found = _unchecked(entries) if scores is None and subsample.store.size_range[0] == 1 else None
    if found and subsample.store is not whole:
        # A label that nobody else rated in the sample may have been rated outside it.
        found = _unchecked(_Entries.of(whole))
    if found:
        return found
    explained, total, between, within = _by_label(entries) if scores is None else _by_rank(entries, scores)
    testable = (between > 0) & (within > 0)
    chi_square = testable * within * explained / np.maximum(total - explained, 1e-12 * total + 1e-300)
    if subsample.clusters is not None:
        chi_square /= _design_effect(subsample.store, subsample.clusters)
    # Nothing under this bound reaches p < 0.001, which spares most runs the import.
    bound = between + 3 * np.sqrt(2 * np.maximum(between, 0)) + 5
    if not (testable & (chi_square > bound)).any():
        return None
    testable &= _varies(entries)
    large = np.flatnonzero(testable & (chi_square > bound))
    if len(large) and scores is None:
        large = large[(_likelihood_ratio(entries) > bound)[large]]
    if not len(large):
        return None
    from scipy.special import fdtrc

    p_values = fdtrc(between[large], within[large], chi_square[large] / between[large])
    if (p_value := float(p_values.min() * testable.sum() * (1 if scores is None else 2))) >= SUSPICIOUS:
        return None
    rater = large[np.lexsort((-chi_square[large], p_values))[0]]
    return Selection(whole.names[rater], float(chi_square[rater]), p_value)


@dataclass(frozen=True)
class _Entries:
    """The ratings as weighted entries. Those with the same rater, label and number of others may share one."""

    names: tuple[str, ...]
    rater: Ints
    code: Ints
    others: Ints
    weight: Floats
    # A cell is a combination of a rater and a label. Each entry's cell, and each cell's rater and label.
    cell: Ints
    cell_rater: Ints
    cell_code: Ints

    @classmethod
    def of(cls, store: Store) -> "_Entries":
        shape = len(store.names), store.categories + 1, store.size_range[1] + 1
        if (bins := math.prod(shape)) > store.stored_ratings:
            row, rater, code = store.entries()
            size, weight = store.sizes[row], store.frequency[row]
        else:
            times, small = np.zeros(bins), code_type(bins)
            for part in store.parts(max(CACHE_CELLS, bins)):
                labels = part.raters.astype(small) * shape[1] + part.codes
                keys = labels * shape[2] + store.sizes[part.rows].astype(small)
                times += binned_cells(keys, store.frequency[part.rows], bins)
            table = times.reshape(shape)[:, :-1]
            rater, code, size = table.nonzero()
            weight = table[rater, code, size]
        return cls(store.names, rater, code, size - 1, weight, *_cells(rater, code))

    @cached_property
    def times(self) -> Floats:
        return binned(self.cell, self.weight, len(self.cell_rater))

    def by_rater(self, values: Array) -> Floats:
        return binned(self.rater, self.weight * values, len(self.names))

    def by_cell(self, values: Array) -> Floats:
        return binned(self.cell, self.weight * values, len(self.cell_rater))

    def over_cells(self, values: Array) -> Floats:
        return binned(self.cell_rater, values, len(self.names))


def _cells(rater: Ints, value: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the combinations of a rater and a value in order: each entry's cell, and each cell's rater and value."""
    width = int(value.max()) + 1
    keys, cell = renumber(rater.astype(np.int64) * width + value, (int(rater.max()) + 1) * width)
    return cell, *np.divmod(keys, width)


def _varies(entries: _Entries) -> Array:
    """Whether enough of each rater's subjects have an unusual number of others. With few, the F test errs often."""
    cell, rater, _ = _cells(entries.rater, entries.others)
    times, commonest = binned(cell, entries.weight, len(rater)), np.zeros(len(entries.names))
    np.maximum.at(commonest, rater, times)
    return binned(rater, times, len(entries.names)) - commonest >= _ENOUGH


def _by_label(entries: _Entries) -> tuple[Floats, Floats, Floats, Floats]:
    """Each rater's analysis of variance: the explained and total sums of squares, and the degrees of freedom."""
    times, sums, squares = entries.times, entries.by_cell(entries.others), entries.by_cell(entries.others**2)
    kept = times >= _ENOUGH
    subjects, labels = entries.over_cells(times * kept), entries.over_cells(kept)
    level = entries.over_cells(sums * kept) ** 2 / np.maximum(subjects, _ENOUGH)
    total = entries.over_cells(squares * kept) - level
    explained = np.where(total > 1e-6, entries.over_cells(sums**2 * kept / np.maximum(times, _ENOUGH)) - level, 0)
    return explained, np.maximum(total, 0), labels - 1, subjects - labels


def _likelihood_ratio(entries: _Entries) -> Floats:
    """Each rater's G statistic, 2 sum O log(O / E), of the label against having more other raters than usual.

    The F test alone takes a handful of gaps on a rare label for proof.
    """
    subjects, times = entries.by_rater(np.ones(1)), entries.times
    more = entries.by_cell(entries.others > ratio(entries.by_rater(entries.others), subjects)[entries.rater])
    total = np.zeros(len(times))
    for seen in (more, times - more):
        expected = times * ratio(entries.over_cells(seen), subjects)[entries.cell_rater]
        total += 2 * seen * np.log(np.where(seen > 0, ratio(seen, expected), 1))
    return entries.over_cells(total)


def _by_rank(entries: _Entries, scores: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The same for Spearman's correlation with the score, or with its extremeness if both tails get a second look."""
    subjects = entries.by_rater(np.ones(1))

    def centred(values: Floats) -> Floats:
        return values - ratio(entries.by_rater(values), subjects)[entries.rater]

    def ranks(places: Ints) -> Floats:
        cell, rater, _ = _cells(entries.rater, places)
        times = binned(cell, entries.weight, len(rater))
        return centred((np.cumsum(times) - times / 2)[cell])

    others, own = ranks(entries.others), ranks(distinct_values(scores[entries.code])[1])
    # Mid-ranks step by a half, so a smaller sum of squares is rounding error.
    explained = [
        entries.by_rater(others * values) ** 2 / np.maximum(entries.by_rater(values**2), 0.1)
        for values in (own, centred(np.abs(own)))
    ]
    return np.maximum(explained[0], explained[1]), entries.by_rater(others**2), np.ones(len(subjects)), subjects - 2


def _design_effect(store: Store, clusters: Ints) -> float:
    """How far clusters inflate the variance of the mean number of ratings, as when whole clusters go unrated."""
    extra = store.sizes - store.total(store.sizes) / store.subjects
    totals = np.bincount(clusters, store.frequency * extra)
    return max(1.0, float(totals @ totals) / (store.total(extra**2) or 1.0))


def _unchecked(entries: _Entries) -> Selection | None:
    """Find a label whose subjects nobody else rated, where a hypergeometric draw would hardly ever give that."""
    times, alone = entries.times, entries.by_cell(entries.others == 0)
    cells = ((alone == times) & (times > 1)).nonzero()[0]
    if not len(cells):
        return None
    rater, drawn = entries.cell_rater[cells], times[cells]
    subjects, lone = entries.over_cells(times)[rater], entries.over_cells(alone)[rater]
    log_p = log_choose(lone, drawn) - log_choose(subjects, drawn)
    worst = int(log_p.argmin())
    if log_p[worst] >= np.log(min(CERTAIN, SUSPICIOUS / np.count_nonzero(times))):
        return None
    label = int(entries.cell_code[cells[worst]]), float(drawn[worst])
    return Selection(entries.names[rater[worst]], float(-2 * log_p[worst]), unchecked=label)
