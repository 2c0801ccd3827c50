"""Kernels of more than two ratings (Moss, 2024; Hubert, 1977).

No kernel lists the sets of raters. docs/methods.md gives the routes, under Exact values without enumeration.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Floats, Ints, distinct_columns, log_choose, spans
from agreekit._util.progress import progress
from agreekit.kernels.base import BY_CHANCE, Kernel, Loss
from agreekit.kernels.lattice import Lattice, require_room, two_category_expectation
from agreekit.kernels.losses import Linear

_BATCH_CELLS = 1 << 19
_OBSERVED = "Comparing ratings"


def binomial_chances(trials: Array, chance: Array, most: int) -> Floats:
    """The chances of 0..most hits, along a new first axis.

    Independent binomials with one chance, given their total, are hypergeometric. That lets the kernels work in
    probabilities where binomial coefficients would overflow.
    """
    from scipy.special import xlog1py, xlogy

    hits = np.arange(most + 1).reshape((-1,) + (1,) * np.ndim(trials))
    misses = np.maximum(trials - hits, 0)
    return np.asarray(np.exp(log_choose(trials, hits) + xlogy(hits, chance) + xlog1py(misses, -chance)))


@dataclass
class _GWise(Kernel):
    pair_loss: Loss
    g: int

    def __post_init__(self) -> None:
        self.categories = self.pair_loss.categories

    @property
    def loss(self) -> Loss:
        return self.pair_loss

    @cached_property
    def _lattice(self) -> tuple[Lattice, Floats]:
        lattice = Lattice(self.categories, self.g)
        return lattice, self.of(lattice.members)

    def _between(self, margins: Floats) -> tuple[Floats, Floats]:
        """`between_raters` for many panels: from margins (R, C, panels) to E (panels,) and its gradient."""
        lattice, values = self._lattice
        expected, gradient = lattice.expectation(margins[:, :, None], values)
        return expected[0], gradient[:, :, 0]

    def between_raters(self, margins: Floats) -> tuple[float, Floats]:
        expected, gradient = self._between(margins[..., None])
        return float(expected[0]), gradient[..., 0]

    def for_each_panel(self, margins: Floats) -> Floats:
        return self._between(np.ascontiguousarray(margins.transpose(1, 2, 0)))[0]

    def for_each_pool(self, pools: Floats) -> Floats:
        parts = (pools[span].T for span in spans(len(pools), self.g * self.categories, _BATCH_CELLS))
        return np.concatenate([self._between(np.tile(part, (self.g, 1, 1)))[0] for part in parts])

    def from_pool(self, pooled: Floats) -> tuple[float, Floats]:
        expected, gradient = self.between_raters(np.tile(pooled, (self.g, 1)))
        return expected, gradient.sum(axis=0)


class Frechet(_GWise):
    """The Fréchet variance: the least mean loss between the ratings and one category of the scale."""

    def of(self, members: Ints) -> Floats:
        least = np.full(members.shape[1:], np.inf)
        codes = np.arange(self.categories)
        for centre in codes:
            losses = self.loss.of(np.stack([codes, np.full_like(codes, centre)]))
            np.minimum(least, losses[members].mean(axis=0), out=least)
        return least

    def within(self, codes: Ints, counts: Ints) -> Floats:
        """Each multiset of g of a subject's ratings has a hypergeometric chance, which weights its kernel."""
        slots, subjects = counts.shape
        lattice = Lattice(slots, self.g)
        multisets, shared = lattice.counts.shape[1], codes.shape[1] == 1
        steps = multisets * subjects * (slots if shared else self.g * self.categories)
        require_room(steps, limits.STEPS, "steps for the observed disagreement")
        values = self.of(codes[lattice.members]) if shared else None
        means = np.empty(subjects)
        with progress(_OBSERVED, subjects) as advance:
            for span in spans(subjects, multisets, _BATCH_CELLS):
                chances = binomial_chances(counts[:, span], self.g / counts[:, span].sum(axis=0), self.g)
                joint = np.ones((multisets, span.stop - span.start))
                for slot in range(slots):
                    joint *= chances[:, slot][lattice.counts[slot]]
                kernels = self.of(codes[:, span][lattice.members]) if values is None else values
                means[span] = (joint * kernels).sum(axis=0) / joint.sum(axis=0)
                advance(span.stop - span.start)
        return means


class Hubert(_GWise):
    """0 if all ratings are equal, else 1."""

    def of(self, members: Ints) -> Floats:
        return np.asarray(members.min(axis=0) != members.max(axis=0), dtype=float)

    def within(self, codes: Ints, counts: Ints) -> Floats:
        """g of r ratings all fall in a category with k of them with the chance choose(k, g) / choose(r, g)."""
        sizes, unanimous = counts.sum(axis=0), np.ones(counts.shape)
        for drawn in range(self.g):
            unanimous *= np.maximum(counts - drawn, 0) / (sizes - drawn)
        agreement: Floats = unanimous.sum(axis=0)
        return 1 - agreement

    def _between(self, margins: Floats) -> tuple[Floats, Floats]:
        # With a single category, the lattice gives the mean product of g raters' shares.
        unanimous, gradient = Lattice(1, self.g).expectation(margins[:, None], np.ones(1))
        return 1 - unanimous.sum(axis=0), -gradient[:, 0]


class Median(_GWise):
    """The mean absolute deviation from the median.

    It is the sum, over the gaps between neighbouring scores, of the gap's width times the share of the g ratings on its
    emptier side. So each gap is a problem with two categories, below and above.
    """

    pair_loss: Linear

    @property
    def _minority(self) -> Floats:
        below = np.arange(self.g + 1)
        return np.minimum(below, self.g - below) / self.g

    def of(self, members: Ints) -> Floats:
        ordered, half = self.pair_loss.scores[np.sort(members, axis=0)], self.g // 2
        spread: Floats = ordered[-half:].sum(axis=0) - ordered[:half].sum(axis=0)
        return spread / self.g

    def within(self, codes: Ints, counts: Ints) -> Floats:
        below = np.cumsum(counts, axis=0)
        splits = np.stack([below[:-1], below[-1] - below[:-1]]).reshape(2, -1)
        example, kind = distinct_columns(splits)
        sides = splits[:, example]
        chances = binomial_chances(sides, self.g / sides.sum(axis=0), self.g)
        joint = chances[:, 0] * chances[::-1, 1]
        minority = (self._minority @ joint / joint.sum(axis=0))[kind].reshape(below[:-1].shape)
        means: Floats = (np.diff(self.pair_loss.scores[codes], axis=0) * minority).sum(axis=0)
        return means

    def _between(self, margins: Floats) -> tuple[Floats, Floats]:
        gaps = np.diff(self.pair_loss.scores)
        expected, slopes = two_category_expectation(np.cumsum(margins, axis=1)[:, :-1], self._minority)
        gradient = np.zeros_like(margins)
        gradient[:, :-1] = np.cumsum((slopes * gaps[:, None])[:, ::-1], axis=1)[:, ::-1]
        return gaps @ expected, gradient


class Mode(_GWise):
    """The share of the ratings outside the commonest category."""

    def of(self, members: Ints) -> Floats:
        ordered = np.sort(members, axis=0)
        run = longest = np.ones(members.shape[1:])
        for place in range(1, self.g):
            run = 1 + run * (ordered[place] == ordered[place - 1])
            longest = np.maximum(longest, run)
        return 1 - longest / self.g

    def within(self, codes: Ints, counts: Ints) -> Floats:
        # Only the sizes of the categories matter, not which they are.
        ordered = np.sort(counts, axis=0)
        ordered = ordered[ordered.any(axis=1)]
        example, kind = distinct_columns(ordered)
        partitions = ordered[:, example]
        self._require_steps(partitions.size)
        means = self._given_the_total(
            lambda span: binomial_chances(partitions[:, span], self.g / partitions[:, span].sum(axis=0), self.g),
            *partitions.shape,
        )
        return means[kind]

    def _given_the_total(self, chances_of: Callable[[slice], Floats], categories: int, problems: int) -> Floats:
        """The mean kernel (problems,) of independent counts, given that they total g.

        `chances_of` gives the chance of each count, (g + 1, categories, some problems). The chance that no count
        exceeds m is the coefficient of x^g in the product of their polynomials cut at degree m. Summed over m < g,
        these chances give the mean of g less the largest count.
        """
        means = np.empty(problems)
        with progress(_OBSERVED, problems * self.g) as advance:
            for span in spans(problems, categories * self.g, _BATCH_CELLS):
                chances = chances_of(span).swapaxes(0, 1)
                at_most = np.empty((self.g, chances.shape[2]))
                for most in range(1, self.g + 1):
                    at_most[most - 1] = _products(chances, most)[-1][self.g]
                    advance(chances.shape[2])
                means[span] = at_most[:-1].sum(axis=0) / (self.g * at_most[-1])
        return means

    def _between(self, margins: Floats) -> tuple[Floats, Floats]:
        if self.g > 3:
            return super()._between(margins)
        # Of three ratings, at most one category has two or more, so the categories' terms add up. The share outside
        # the mode is 2/3 if all differ, less 1/3 for a category with two ratings and 2/3 for one with three.
        surplus, gradient = two_category_expectation(margins, np.array([0, 0, 1, 2]) / 3)
        return 2 / 3 - surplus.sum(axis=0), -gradient

    def _poisson_chances(self, shares: Floats) -> Floats:
        """Of 0..g hits, along a new first axis. Independent Poisson counts that total g are multinomial."""
        from scipy.special import gammaln, xlogy

        hits, means = np.arange(self.g + 1).reshape((-1,) + (1,) * shares.ndim), self.g * shares
        return np.asarray(np.exp(xlogy(hits, means) - means - gammaln(hits + 1)))

    def for_each_pool(self, pools: Floats) -> Floats:
        return self._given_the_total(lambda span: self._poisson_chances(pools[span].T), *pools.T.shape)

    def from_pool(self, pooled: Floats) -> tuple[float, Floats]:
        """As `for_each_pool`. A gradient entry is the same product with that category's polynomial shifted."""
        self._require_steps(3 * len(pooled))
        g, chances = self.g, self._poisson_chances(pooled).T
        # The derivative of the Poisson chance of h hits is g times that of h - 1, less a term that normalising cancels.
        slopes = g * np.pad(chances[:, :-1], ((0, 0), (1, 0)))
        expected, gradient = 0.0, np.zeros(len(pooled))
        with progress(BY_CHANCE, g - 1) as advance:
            for most in range(1, g):
                before, after = _products(chances, most), _products(chances[::-1], most)[-2::-1]
                expected += before[-1][g]
                with_slope = _times(before[:-1].T, slopes.T, most)
                gradient += (with_slope * after.T[::-1]).sum(axis=0)
                advance(1)
        # The chance that the counts total g, times the g that turns a count into a share.
        scale = g * float(self._poisson_chances(np.ones(1))[g, 0])
        return expected / scale, gradient / scale

    def _require_steps(self, polynomials: int) -> None:
        # For each of g bounds, a product of polynomials takes about g² / 3 steps on average.
        require_room(polynomials * self.g**3 // 3, limits.STEPS, "steps for the commonest count")


def _times(polynomial: Floats, factor: Floats, most: int) -> Floats:
    """Multiply by the factor's terms up to degree `most`, keeping the length. Degrees run down the first axis."""
    if polynomial.ndim == 1:
        return np.convolve(polynomial, factor[: most + 1])[: len(polynomial)]
    product: Floats = polynomial * factor[0]
    for degree in range(1, most + 1):
        product[degree:] += polynomial[:-degree] * factor[degree]
    return product


def _products(factors: Floats, most: int) -> Floats:
    """The products of the first 0, 1, 2, ... of the polynomials, each without its terms above degree `most`."""
    products = np.zeros((len(factors) + 1, *factors.shape[1:]))
    products[0, 0] = 1
    for done, factor in enumerate(factors):
        products[done + 1] = _times(products[done], factor, most)
    return products
