"""Exact expectations over g distinct raters, by one pass over the multisets of at most g categories."""

from collections.abc import Callable
from functools import cached_property
from math import comb

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, spans
from agreekit._util.progress import progress
from agreekit.data.combinatorics import binomials, subsets
from agreekit.kernels.base import BY_CHANCE
from agreekit.messages.notices import Remedy

_BATCH_CELLS = 1 << 19

_SMALLER_JOBS = (
    Remedy("Use fewer categories, or a smaller", g=...),
    Remedy("To count only full agreement, use", weight="hubert"),
    Remedy("With nominal or linear weights, larger jobs are possible with", estimator="fleiss_cuzick"),
)


def require_room(amount: float, limit: int, what: str) -> None:
    limits.require(amount, limit, what, "", *_SMALLER_JOBS)


class Lattice:
    """The multisets of 0..g out of `categories` categories, numbered so that each size is one run."""

    def __init__(self, categories: int, g: int) -> None:
        self.categories, self.g = categories, g
        cells = comb(categories + g, g) * max(categories, g if categories > 2 else 1)
        require_room(cells, limits.RECURSION_CELLS, "cells for the multisets of categories")
        self._starts = [comb(categories + size - 1, categories) for size in range(g + 2)]
        # Stars and bars: a multiset is the places of the bars that end its categories.
        self._bars = subsets(categories + g, categories)

    @cached_property
    def counts(self) -> Ints:
        """The full multisets, categories x multisets."""
        counts: Ints = np.diff(self._bars[:, self._starts[self.g] :], axis=0, prepend=-1) - 1
        return counts

    @cached_property
    def members(self) -> Ints:
        """The full multisets, g x multisets."""
        codes = np.tile(np.arange(self.categories, dtype=np.int32), self.counts.shape[1])
        return np.repeat(codes, self.counts.T.ravel()).reshape(-1, self.g).T

    @cached_property
    def _grown(self) -> Ints:
        """Entry [c, s] is the multiset s with one more c, which moves every bar from the c-th on by one place."""
        bars = self._bars[:, : self._starts[self.g]]
        moves = np.take_along_axis(binomials(self.categories + self.g, self.categories)[:-1], bars, axis=1)
        return np.arange(bars.shape[1]) + np.cumsum(moves[::-1], axis=0)[::-1]

    def _live(self, raters: int, passed: int) -> slice:
        """The multisets that can occur after `passed` raters and still be filled by the rest."""
        return slice(self._starts[max(0, self.g - raters + passed)], self._starts[min(self.g, passed) + 1])

    def steps(self, raters: int, problems: int) -> int:
        live = (self._live(raters, passed) for passed in range(raters + 1))
        return 4 * sum(span.stop - span.start for span in live) * self.categories * problems

    def expectation(self, margins: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The mean of `values` for the multiset that g random raters draw, and its gradient in the margins.

        `margins` is (raters, categories, problems), with one more axis if it holds several fits, and `values` is (full
        multisets,). The mean has the shape of `margins` less its first two axes.
        """
        shape, raters = margins.shape, len(margins)
        margins = margins.reshape(raters, self.categories, -1)
        problems = margins.shape[2]
        live = [self._live(raters, passed) for passed in range(raters + 1)]
        stored = sum(span.stop - span.start for span in live)
        require_room(stored, limits.RECURSION_CELLS, "cells for the chance term")
        require_room(self.steps(raters, shape[2]), limits.STEPS, "steps for the chance term")
        expected, gradient = np.empty(problems), np.empty_like(margins)
        with progress(BY_CHANCE, 2 * raters * problems) as advance:
            for span in spans(problems, stored, _BATCH_CELLS):
                expected[span], gradient[..., span] = self._both_passes(margins[..., span], values, live, advance)
        return expected.reshape(shape[2:]), gradient.reshape(shape)

    def _both_passes(
        self, margins: Floats, values: Floats, live: list[slice], advance: Callable[[float], None]
    ) -> tuple[Floats, Floats]:
        """The pass forwards carries each multiset's chance, as each rater is either skipped or adds a rating.

        The pass back carries `outlook`, the value to be expected from each multiset. A rater's gradient in a category
        is the sum over multisets of the chance of taking the rater there, times the outlook with that category added.
        """
        raters, _, problems = margins.shape
        still_needed = self.g - (self._bars[-1] - (self.categories - 1))

        def step(rater: int) -> tuple[slice, Floats, Ints]:
            # Taking each rater with this chance draws every set of g alike, and keeps all numbers in [0, 1].
            growing = slice(live[rater].start, min(live[rater].stop, self._starts[self.g]))
            return growing, still_needed[growing, None] / (raters - rater), self._grown[:, growing]

        history = []
        chances = np.zeros((len(still_needed), problems))
        chances[0] = 1
        for rater in range(raters):
            growing, taken, grown = step(rater)
            moving = chances[growing] * taken
            history.append(moving)
            chances[growing] -= moving
            for targets, share in zip(grown, margins[rater], strict=True):
                chances[targets] += moving * share
            advance(problems)

        gradient = np.empty_like(margins)
        outlook = np.zeros_like(chances)
        outlook[self._starts[self.g] :] = values[:, None]
        for rater in reversed(range(raters)):
            growing, taken, grown = step(rater)
            moving, if_taken = history.pop(), np.zeros((len(taken), problems))
            for category, targets in enumerate(grown):
                reached = outlook[targets]
                gradient[rater, category] = np.einsum("sp,sp->p", moving, reached)
                if_taken += reached * margins[rater, category]
            outlook[growing] += taken * (if_taken - outlook[growing])
            advance(problems)
        return outlook[0], gradient


def two_category_expectation(shares: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The mean of values[hits] among g random raters who hit with the chances `shares`, and its gradient.

    `shares` is (raters, problems, fits), `values` is (g + 1,) and the mean is (problems, fits).
    """
    lattice, (raters, problems, fits) = Lattice(2, len(values) - 1), shares.shape
    require_room(lattice.steps(raters, problems), limits.STEPS, "steps for the chance term")
    expected, gradient = np.empty((problems, fits)), np.empty_like(shares)
    with progress(BY_CHANCE, problems) as advance:
        for span in spans(problems, raters * fits):
            both = np.stack([shares[:, span], 1 - shares[:, span]], axis=1)
            expected[span], slopes = lattice.expectation(both, values[lattice.counts[0]])
            gradient[:, span] = slopes[:, 0] - slopes[:, 1]
            advance(span.stop - span.start)
    return expected, gradient
