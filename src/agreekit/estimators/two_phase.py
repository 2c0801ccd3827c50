"""Weighting for a second reading that depends on the first rater's score. See docs/methods.md, under Estimators.

Subjects are cut into blocks by their first score. In a block of n_h, each of the r_h that were rated again has the
weight n_h / r_h.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Bools, Floats, Ints, distinct_values, ratio
from agreekit._util.text import count, quote
from agreekit.data.store import Store
from agreekit.data.sums import workloads
from agreekit.estimators.base import Estimator, Observed, margin_lookups, margin_totals
from agreekit.estimators.ipw import IPW
from agreekit.inference.delta import Statistic
from agreekit.kernels.base import Kernel
from agreekit.kernels.losses import Quadratic
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Remedy

_BLOCK, _LEAST_BLOCK = 10, 3
# A stretch of scores went unchecked if it holds this share of the subjects, and is so many times the third longest.
_NOTABLE_STRETCH, _UNUSUAL_STRETCH = 0.05, 8


@dataclass(frozen=True)
class TwoPhase(Estimator):
    """The busiest rater is the first. A subject that others rated too stands for those with a like first score."""

    name = "two_phase"
    in_words = "letting each subject that was rated again stand for all with a similar first score"
    assumption = "that only the first rater's score decided who else rated"
    weights = ("linear", "quadratic")

    def check_design(self, store: Store, g: int) -> None:
        if g > 2:
            raise AgreementError("The two_phase estimator compares pairs of raters.", Remedy("Use", g=2))
        limits.require(len(store.names), limits.NORMAL_RATERS, "raters for two_phase")

    def fit(self, store: Store, kernel: Kernel) -> Observed:
        if store.complete:
            return IPW().fit(store, kernel)
        self.check_design(store, kernel.g)
        grid, first = store.grid(), int(workloads(store).argmax())
        rated = grid < store.categories
        grid = np.where(rated, grid, 0)
        rank = distinct_values(kernel.scores[grid[first]])[1] if isinstance(kernel, Quadratic) else grid[first]
        copies = store.frequency * rated[first]

        def blocks(*raters: int) -> _Blocks:
            seen = rated[list(raters)].all(axis=0) & rated[first]
            _require_checked(rank, seen, copies, [store.names[rater] for rater in dict.fromkeys((first, *raters))])
            return _Blocks.of(rank, seen, copies, store.subjects)

        own = [blocks(rater) for rater in range(len(grid))]
        margins = np.array([margin_totals(store, kernel, one.shares, True)[rater] for rater, one in enumerate(own)])

        def margin_influence(gradient: Floats) -> Floats:
            found, is_own = np.zeros(store.rows), np.eye(len(own))[:, :, None]
            for one, only in zip(own, is_own, strict=True):
                found += one.influence(margin_lookups(store, kernel, gradient * only))
            return found

        def mean(values: Floats, over: _Blocks) -> Statistic:
            return Statistic.measured(float(over.shares @ values), lambda: over.influence(values))

        from_first = [kernel.of(grid[[first, rater]]) for rater in range(len(own))]
        with_first = [mean(losses, one) for losses, one in zip(from_first, own, strict=True)]
        met, total, fewest = np.zeros((len(own),) * 2), Statistic(0.0), math.inf
        for a, b in combinations(range(len(own)), 2):
            # Later readers who take turns never meet.
            with suppress(NotIdentifiedError):
                # Two of them share few subjects. So only the part that their losses with the first reader leave over
                # rests on those, and it is far less skewed than their own loss.
                both = own[a + b - first] if first in (a, b) else blocks(a, b)
                total += (
                    with_first[a] + with_first[b] + mean(kernel.of(grid[[a, b]]) - from_first[a] - from_first[b], both)
                )
                met[a, b], met[b, a], fewest = 1, 1, min(fewest, float(copies @ both.seen))
        disagreement = total * (2 / met.sum())
        if met.sum() < met.size - len(met):
            # Pairs that did not meet are taken to be as far below chance disagreement as the others are.
            gradient = ((1 - np.eye(len(met))) / (met.size - len(met)) - met / met.sum()) @ kernel.loss.apply(margins)
            disagreement += Statistic.measured(np.sum(margins * gradient), lambda: margin_influence(2 * gradient))
        return Observed(kernel, disagreement, margins, margin_influence, fewest)


@dataclass(frozen=True)
class _Blocks:
    """Neighbouring first scores, cut so that each block has equally many subjects that were `seen`."""

    block: Ints
    seen: Bools
    copies: Floats
    # For each block: its subjects, and those seen.
    subjects: Floats
    checked: Floats
    # The subjects in all, those without a first score too, over those in blocks.
    stretch: float

    @classmethod
    def of(cls, rank: Ints, seen: Bools, copies: Floats, everyone: float) -> "_Blocks":
        by_score = np.bincount(rank, copies * seen)
        # Small blocks add noise, and large ones mix subjects with unlike chances of a second reading.
        size = min(max(math.sqrt(by_score.sum()) / 2, _LEAST_BLOCK), _BLOCK)
        number = max(int(by_score.sum() / size), 1)
        ends = np.searchsorted(np.cumsum(by_score), by_score.sum() * np.arange(1, number) / number - 1e-9)
        ends = np.unique(ends[ends < np.flatnonzero(by_score)[-1]])
        block = np.searchsorted(ends, rank)
        subjects, checked = (np.bincount(block, weights).astype(float) for weights in (copies, copies * seen))
        return cls(block, seen, copies, subjects, checked, everyone / float(subjects.sum()))

    @property
    def _stands_for(self) -> Floats:
        return np.asarray(self.seen * (self.subjects / self.checked)[self.block])

    @property
    def shares(self) -> Floats:
        """Each row's weight in a mean over all subjects."""
        return self._stands_for * self.copies / float(self.subjects.sum())

    def influence(self, values: Floats) -> Floats:
        """Each row's influence on the weighted mean of `values` (rows,).

        It is the block's mean less the overall one, plus the row's weight times its departure from the block's mean.
        The departures are enlarged for the degree of freedom that the block's mean takes.
        """
        means = (np.bincount(self.block, self.copies * self.seen * values) / self.checked)[self.block]
        lost = ratio(1 - (self.checked / self.subjects) ** 2, self.checked - 1)
        departures = self._stands_for * np.sqrt(1 + np.maximum(lost, 0))[self.block] * (values - means)
        return np.asarray((means - self.shares @ values + departures) * (self.copies > 0) * self.stretch)


def _require_checked(rank: Ints, seen: Bools, copies: Floats, names: list[str]) -> None:
    """No weight can make up for a range of first scores in which nobody was rated again."""
    is_checked = np.bincount(rank, copies * seen) > 0
    unseen = np.bincount(np.cumsum(is_checked), np.bincount(rank, copies) * ~is_checked)
    *_, third, _, longest = np.sort(np.append(unseen, [0, 0])).tolist()
    if not is_checked.any() or longest > max(_NOTABLE_STRETCH * copies.sum(), _UNUSUAL_STRETCH * (third + 1)):
        first, *others = map(quote, names)
        who = f"both {others[0]} and {others[1]}" if len(others) > 1 else "".join(others)
        raise NotIdentifiedError(
            f"Of {count(longest, 'subject')} with neighbouring scores from {first}, none was rated by "
            f"{who}, so nothing shows how far the raters agree there.",
            code="unchecked-scores",
        )
