"""What every kernel provides. See docs/methods.md, under Kernels.

Shapes are given for R raters and C categories. A margin (C,) is a rater's share of each category.
"""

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
        """The kernel of g codes, from (g, ...) to (...)."""

    @abstractmethod
    def within(self, codes: Ints, counts: Ints) -> Floats:
        """Each subject's mean kernel over its sets of g ratings, from `codes` and their `counts` (slots, subjects)."""

    @abstractmethod
    def between_raters(self, margins: Floats) -> tuple[float, Floats]:
        """Conger's E, for g different raters who each draw from their own margin (R, C), and its gradient (R, C)."""

    @abstractmethod
    def from_pool(self, pooled: Floats) -> tuple[float, Floats]:
        """Fleiss's E: the mean kernel of g draws from one margin (C,). Its gradient (C,) comes second."""

    @abstractmethod
    def for_each_panel(self, margins: Floats) -> Floats:
        """`between_raters` without the gradient, from (panels, R, C) to (panels,)."""

    @abstractmethod
    def for_each_pool(self, pools: Floats) -> Floats:
        """`from_pool` without the gradient, from (pools, C) to (pools,)."""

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
    """A kernel of two ratings: a symmetric (C, C) matrix L that need not be stored. From one margin p, E = p'Lp."""

    g = 2

    @property
    def loss(self) -> "Loss":
        return self

    @abstractmethod
    def apply(self, margins: Floats) -> Floats:
        """margins @ L, which is each category's mean loss against each margin. Both are (margins, C)."""

    @abstractmethod
    def squared(self) -> "Loss":
        """The loss whose entries are the squares of this one's."""

    def between_raters(self, margins: Floats) -> tuple[float, Floats]:
        """E = sum p_a' L p_b / sum t_a t_b over the raters a != b, where t_a is the total of the margin p_a.

        Margins need not sum to one: a rater counts in proportion to t_a.
        """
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
    """r (r - 1) for each subject's r ratings, from `counts` (slots, subjects)."""
    sizes: Floats = counts.sum(axis=0, dtype=float)
    return sizes * (sizes - 1)
