"""Kernels of two ratings. Nominal, linear, quadratic and ratio take time and memory linear in the scale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, factorial, log

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio, spans
from agreekit._util.progress import progress
from agreekit.kernels.base import BY_CHANCE, RESOLUTION, Loss, ordered_pairs


@dataclass
class Nominal(Loss):
    """1 if the two categories differ."""

    categories: int

    def of(self, members: Ints) -> Floats:
        return np.asarray(members[0] != members[1], dtype=float)

    def within(self, codes: Ints, counts: Ints) -> Floats:
        agreeing: Floats = (counts * (counts - 1.0)).sum(axis=0)
        return 1 - agreeing / ordered_pairs(counts)

    def apply(self, margins: Floats) -> Floats:
        totals: Floats = margins.sum(axis=1, keepdims=True)
        return totals - margins

    def squared(self) -> Loss:
        return self


@dataclass
class Linear(Loss):
    """|a - b| for ascending scores. It is the sum of the gaps between neighbouring scores that lie between a and b."""

    scores: Floats

    def __post_init__(self) -> None:
        self.categories = len(self.scores)

    def of(self, members: Ints) -> Floats:
        return np.asarray(np.abs(self.scores[members[0]] - self.scores[members[1]]))

    def within(self, codes: Ints, counts: Ints) -> Floats:
        below = np.cumsum(counts, axis=0, dtype=float)
        split_pairs = below[:-1] * (below[-1] - below[:-1])
        distances: Floats = (np.diff(self.scores[codes], axis=0) * split_pairs).sum(axis=0)
        return 2 * distances / ordered_pairs(counts)

    def apply(self, margins: Floats) -> Floats:
        applied = np.empty_like(margins)
        for rows in spans(len(margins), self.categories):
            mass, moment = np.cumsum(margins[rows], axis=1), np.cumsum(margins[rows] * self.scores, axis=1)
            applied[rows] = self.scores * (2 * mass - mass[:, -1:]) - (2 * moment - moment[:, -1:])
        return applied

    def for_each_pool(self, pools: Floats) -> Floats:
        below = np.cumsum(pools, axis=1)
        expected: Floats = 2 * ((below[:, :-1] * (below[:, -1:] - below[:, :-1])) @ np.diff(self.scores))
        return expected

    def squared(self) -> Loss:
        return Quadratic(self.scores)


@dataclass
class Quadratic(Loss):
    """(a - b)². Its mean over the pairs of a subject's ratings is twice their variance.

    With `on_moments`, a margin is not category shares but the sums of the scores' powers 0, 1 and 2.
    """

    scores: Floats
    on_moments: bool = False
    resolution: float = RESOLUTION
    needs_counts = False

    def __post_init__(self) -> None:
        self.categories = len(self.scores)

    def centred_at(self, code: int) -> "Quadratic":
        """The same loss with this code at 0, so that ratings in a tiny part of the scale keep their precision."""
        return replace(self, scores=self.scores - self.scores[code], resolution=RESOLUTION**2)

    def for_moments(self) -> "Quadratic":
        return replace(self, on_moments=True)

    @cached_property
    def powers(self) -> Floats:
        """The matrix that turns a margin into its three moments."""
        return np.eye(3) if self.on_moments else np.vander(self.scores, 3, increasing=True)

    def mass(self) -> Floats:
        return self.powers[:, 0]

    def uniform(self) -> Floats:
        if self.on_moments:
            return np.array([1, self.scores.mean(), np.mean(self.scores**2)])
        return super().uniform()

    def of(self, members: Ints) -> Floats:
        return np.asarray(np.square(self.scores[members[0]] - self.scores[members[1]]))

    def within(self, codes: Ints, counts: Ints) -> Floats:
        values, sizes = self.scores[codes], counts.sum(axis=0)
        deviations = values - (values * counts).sum(axis=0) / sizes
        variances: Floats = (counts * deviations**2).sum(axis=0) / (sizes - 1)
        return 2 * variances

    def apply(self, margins: Floats) -> Floats:
        """With the moments m of a margin, the mean loss of a score a is m2 - 2 m1 a + m0 a²."""
        return ((margins @ self.powers)[:, ::-1] * (1, -2, 1)) @ self.powers.T

    def squared(self) -> Loss:
        return _Quartic(self.categories, lambda a, b: (self.scores[a] - self.scores[b]) ** 4, self.scores)


@dataclass
class General(Loss):
    """Any loss, given as a function of two arrays of codes."""

    categories: int
    function: Callable[[Ints, Ints], Floats]
    needs_counts = False

    def of(self, members: Ints) -> Floats:
        return self.function(members[0], members[1])

    def within(self, codes: Ints, counts: Ints) -> Floats:
        total = np.zeros(counts.shape[1])
        for slot in range(1, len(codes)):
            total += counts[slot] * (self.function(codes[slot], codes[:slot]) * counts[:slot]).sum(axis=0)
        return 2 * total / ordered_pairs(counts)

    def apply(self, margins: Floats) -> Floats:
        codes = np.arange(self.categories)
        applied = np.empty_like(margins)
        with progress(BY_CHANCE, self.categories) as advance:
            for span in spans(self.categories, self.categories, 1 << 18):
                advance(span.stop - span.start)
                applied[:, span] = margins @ self.function(codes[span, None], codes).T
        return applied

    def squared(self) -> Loss:
        return General(self.categories, lambda a, b: self.function(a, b) ** 2)


@dataclass
class Ratio(General):
    """((a - b) / (a + b)) ** power / largest, for ascending scores of zero or more.

    1 / s**p is the integral of t**p exp(-t s) / (p - 1)! over log t. With s = a + b each term is a product of a
    function of a and one of b. With log t = u - exp(-u) the integrand dies out fast at both ends, and the trapezoid
    rule in u is exact to rounding error at this step.
    """

    scores: Floats
    largest: float
    power: int = 2
    _STEP, _FIRST_STEP = 0.2, -15

    def apply(self, margins: Floats) -> Floats:
        if self._would_overflow:
            return super().apply(margins)
        centres, applied = self._centres(margins), np.empty_like(margins)
        partners = self._partners(self._sums(margins, centres))
        for span, factors in self._factors(centres):
            applied[:, span] = partners @ factors
        return applied

    def for_each_pool(self, pools: Floats) -> Floats:
        if self._would_overflow:
            return super().for_each_pool(pools)
        sums = self._sums(pools, self._centres(pools))
        expected: Floats = np.einsum("pf,pf->p", sums, self._partners(sums))
        return expected

    @cached_property
    def _would_overflow(self) -> bool:
        return not self.scores[-1] or self.scores[self.scores > 0][0] / self.scores[-1] < 1e-290

    @cached_property
    def _scaled(self) -> Floats:
        """Scaling by a power of two keeps the differences of close scores exact."""
        return np.asarray(np.ldexp(self.scores, -np.frexp(self.scores[-1])[1]))

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        """The trapezoid rule's rates t, (rates, 1), and their weights, (rates,)."""
        last = log(60) - log(self._scaled[self._scaled > 0][0])
        points = self._STEP * np.arange(self._FIRST_STEP, round(last / self._STEP) + 1)
        weights = (1 + np.exp(-points)) * (self._STEP / (factorial(self.power - 1) * self.largest))
        return np.exp(points - np.exp(-points))[:, None], weights

    def _decays(self) -> Iterator[tuple[slice, Floats]]:
        rates = self._rule[0]
        for span in spans(self.categories, 2 * len(rates)):
            yield span, np.exp(-rates * self._scaled[span])

    def _centres(self, margins: Floats) -> Floats:
        """Around each term's own mean score, the expansion of (a - b)**p loses nothing to cancellation."""
        pooled = np.abs(margins).sum(axis=0)
        both = np.stack([pooled * self._scaled, pooled], axis=1)
        sums = np.sum([decay @ both[span] for span, decay in self._decays()], axis=0)
        return ratio(sums[:, :1], sums[:, 1:])

    def _factors(self, centres: Floats) -> Iterator[tuple[slice, Floats]]:
        """For some scores a at a time, exp(-t a) (t (a - centre))^k, with a row for each power k and rate t."""
        for span, decay in self._decays():
            deviations = np.clip(self._rule[0] * (self._scaled[span] - centres), -1e4, 1e4)
            factors = np.empty((self.power + 1, *decay.shape))
            factors[0] = decay
            for power in range(self.power):
                np.multiply(factors[power], deviations, out=factors[power + 1])
            yield span, factors.reshape(-1, decay.shape[1])

    def _sums(self, margins: Floats, centres: Floats) -> Floats:
        return np.asarray(sum(margins[:, span] @ factors.T for span, factors in self._factors(centres)))

    def _partners(self, sums: Floats) -> Floats:
        """What multiplies each factor of one score, from the sums of the factors of the other."""
        signed = [(-1) ** power * comb(self.power, power) for power in range(self.power + 1)]
        weighted: Floats = sums.reshape(len(sums), len(signed), -1) * np.outer(signed, self._rule[1])
        return weighted[:, ::-1].reshape(sums.shape)

    def squared(self) -> Loss:
        return replace(
            self, function=lambda a, b: self.function(a, b) ** 2, largest=self.largest**2, power=2 * self.power
        )


@dataclass
class _Quartic(General):
    """(a - b)^4, the square of the quadratic loss, in linear time from moments."""

    scores: Floats

    def within(self, codes: Ints, counts: Ints) -> Floats:
        values, sizes = self.scores[codes], counts.sum(axis=0)
        squares = (values - (values * counts).sum(axis=0) / sizes) ** 2
        second, fourth = (counts * squares).sum(axis=0), (counts * squares**2).sum(axis=0)
        total: Floats = 2 * sizes * fourth + 6 * second**2
        return total / ordered_pairs(counts)

    def apply(self, margins: Floats) -> Floats:
        applied, weighted = np.zeros_like(margins), margins.copy()
        # Horner's rule on the binomial expansion of (a - b)^4.
        for power in range(5):
            applied *= self.scores
            applied += (-1) ** power * comb(4, power) * weighted.sum(axis=1, keepdims=True)
            weighted *= self.scores
        return applied
