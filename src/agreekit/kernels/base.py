"""What every kernel provides."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio

RESOLUTION = 1e-13
BY_CHANCE = "Working out chance agreement"


class Kernel(ABC):
    """The disagreement of g ratings, from 0 to at most 1, on a scale of `categories` codes."""

    g: int
    categories: int
    # A chance disagreement below this is rounding error.
    resolution: float = RESOLUTION
    # Whether `within` needs each subject's ratings sorted and counted, rather than just listed.
    needs_counts: ClassVar[bool] = True

    @property
    @abstractmethod
    def loss(self) -> "Loss":
        """The two-rating loss behind this kernel."""

    @abstractmethod
    def of(self, members: Ints) -> Floats:
        """The kernel of the g codes along the first axis."""

    @abstractmethod
    def within(self, codes: Ints, counts: Ints) -> Floats:
        """The mean over the g-subsets of each subject's ratings, given as in `sums.from_counts_of_rows`."""

    @abstractmethod
    def between_raters(self, margins: Floats) -> tuple[float, Floats]:
        """The expectation for g distinct raters who each draw from their own margin, and its gradient."""

    @abstractmethod
    def from_pool(self, pooled: Floats) -> tuple[float, Floats]:
        """The expectation for g draws from one margin, and its gradient."""

    @abstractmethod
    def for_each_panel(self, margins: Floats) -> Floats:
        """The expectation of `between_raters` for margins laid out panels x raters x categories."""

    @abstractmethod
    def for_each_pool(self, pools: Floats) -> Floats:
        """The expectation of `from_pool` for margins laid out pools x categories."""

    def mass(self) -> Floats:
        """The vector whose product with a margin is that margin's total."""
        return np.ones(self.categories)

    def uniform(self) -> Floats:
        return np.full(self.categories, 1 / self.categories)

    @cached_property
    def from_uniform(self) -> float:
        """The expectation for g draws that take every category alike."""
        return self.from_pool(self.uniform())[0]


class Loss(Kernel):
    """A kernel of two ratings: a symmetric matrix L that need not be stored."""

    g = 2

    @property
    def loss(self) -> "Loss":
        return self

    @abstractmethod
    def apply(self, margins: Floats) -> Floats:
        """margins @ L"""

    @abstractmethod
    def squared(self) -> "Loss":
        """The loss whose entries are the squares of this one's."""

    def between_raters(self, margins: Floats) -> tuple[float, Floats]:
        """Margins need not sum to one: a rater counts in proportion to the total of its margin."""
        mass = self.mass()
        totals = margins @ mass
        other_totals = totals.sum() - totals
        pairs = float(totals @ other_totals)
        gradient = self.apply(margins.sum(axis=0) - margins)
        expected = float(np.vdot(margins, gradient)) / pairs
        gradient -= (expected * other_totals)[:, None] * mass
        gradient *= 2 / pairs
        return expected, gradient

    def from_pool(self, pooled: Floats) -> tuple[float, Floats]:
        applied = self.apply(pooled[None])[0]
        return float(pooled @ applied), 2 * applied

    def for_each_panel(self, margins: Floats) -> Floats:
        own = self.for_each_pool(margins.reshape(-1, margins.shape[2])).reshape(margins.shape[:2]).sum(axis=1)
        totals = margins @ self.mass()
        pairs = (totals * (totals.sum(axis=1, keepdims=True) - totals)).sum(axis=1)
        return ratio(self.for_each_pool(margins.sum(axis=1)) - own, pairs, np.nan)

    def for_each_pool(self, pools: Floats) -> Floats:
        expected: Floats = np.einsum("pc,pc->p", pools, self.apply(pools))
        return expected


def ordered_pairs(counts: Ints) -> Floats:
    sizes: Floats = counts.sum(axis=0, dtype=float)
    return sizes * (sizes - 1)
