"""Shares of a cross table with their intervals, and the test that its margins are equal."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, sparse
from agreekit.inference.intervals import student


class Figure(NamedTuple):
    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


class MarginTest(NamedTuple):
    test: str
    chi_square: float
    df: int
    p_value: float
    p_exact: float


@dataclass(frozen=True)
class CrossTable:
    """`count` subjects of a `cluster` got the codes `first` and `second`."""

    first: Ints
    second: Ints
    count: Floats
    cluster: Ints | None

    def counts(self, size: int) -> Floats:
        return np.asarray(np.bincount(self.first * size + self.second, self.count, size * size), float).reshape(
            size, -1
        )

    def _sums(self, where: Bools) -> Floats:
        """For each cluster, or for all as one."""
        kept = self.count * where
        return np.asarray(kept.sum(keepdims=True) if self.cluster is None else np.bincount(self.cluster, kept), float)

    def share(self, hit: Bools, among: Bools | None, level: float) -> Figure:
        """With the interval of Clopper and Pearson, on the number of independent subjects that these are worth."""
        from scipy.special import betaincinv

        among = np.ones_like(hit) if among is None else among
        hits, sizes = self._sums(hit & among), self._sums(among)
        if not (total := float(sizes.sum())):
            return Figure()
        share, tail = float(hits.sum()) / total, (1 - level) / 2
        size = total if self.cluster is None else _effective_size(hits[sizes > 0], sizes[sizes > 0], level)
        yes, no = size * share, size * (1 - share)
        lower = float(betaincinv(yes, no + 1, tail)) if yes else 0.0
        return Figure(share, lower, float(betaincinv(yes + 1, no, 1 - tail)) if no else 1.0)

    def specific_agreement(self, code: int, level: float) -> Figure:
        """2 J / (1 + J), where J is the share that both chose of those that either chose. J's limits carry over."""
        first, second = self.first == code, self.second == code
        return Figure(*(2 * end / (1 + end) for end in self.share(first & second, first | second, level)))

    def difference(self, plus: Bools, minus: Bools, level: float) -> Figure:
        """The difference of the shares of two disjoint parts, with limits recovered from theirs."""
        one, two = self.share(plus, None, level), self.share(minus, None, level)
        p, q = one.estimate, two.estimate
        correlation = -math.sqrt(p * q / ((1 - p) * (1 - q))) if p * q else 0.0
        if self.cluster is not None:
            sizes = self._sums(np.ones_like(plus))
            x, y = self._sums(plus) - p * sizes, self._sums(minus) - q * sizes
            if spread := math.sqrt((x @ x) * (y @ y)):
                correlation = min(correlation, float(x @ y) / spread)

        def margin(a: float, b: float) -> float:
            return math.sqrt(a * a + b * b - 2 * correlation * a * b)

        below, above = margin(p - one.lower, two.upper - q), margin(one.upper - p, q - two.lower)
        return Figure(p - q, max(p - q - below, -1.0), min(p - q + above, 1.0))

    def margin_test(self, size: int) -> MarginTest:
        """The chi-square test d' S^- d of the differences d between the two margins, whose covariance is S.

        Clusters enter S by their summed differences, which for clusters of one is the usual test.
        """
        from scipy.special import bdtr, chdtrc

        counts = self.counts(size)
        gaps = counts.sum(axis=1) - counts.sum(axis=0)
        if self.cluster is None:
            both_ways = counts + counts.T
            covariance = np.diag(both_ways.sum(axis=1)) - both_ways
        else:
            places = np.tile(self.cluster, 2), np.concatenate([self.first, self.second])
            signed = np.concatenate([self.count, -self.count])
            sums = sparse(*places, (int(self.cluster.max()) + 1, size), signed)
            covariance = (sums.T @ sums).toarray()
        # Categories that are never confused with the others add no degree of freedom.
        spreads, directions = np.linalg.eigh(covariance)
        kept = spreads > 1e-12 * max(spreads[-1], 1.0)
        statistic, df = float(((gaps @ directions[:, kept]) ** 2 / spreads[kept]).sum()), int(kept.sum())
        exact = math.nan
        if size == 2 and self.cluster is None:
            fewer, more = sorted((round(counts[0, 1]), round(counts[1, 0])))
            exact = min(1.0, 2 * float(bdtr(fewer, fewer + more, 0.5))) if more else 1.0
        name = "McNemar" if size == 2 else "Stuart-Maxwell"
        return MarginTest(name, statistic, df, float(chdtrc(df, statistic)) if df else 1.0, exact)


def _effective_size(hits: Floats, sizes: Floats, level: float) -> float:
    """The effective sample size, from that of clusters that act as one subject up to that of independent subjects.

    Few misses say little about how misses cluster, and none say nothing. So half a pseudo-cluster that goes wholly the
    rarer way is added to the design effect.
    """
    clusters, total = len(sizes), float(sizes.sum())
    share, typical = float(hits.sum()) / total, float(sizes @ sizes) / total
    if clusters < 2:
        return 1.0
    pseudo = typical * max(share, 1 - share) ** 2 / 2
    observed = float(((hits - share * sizes) ** 2).sum()) * clusters / (clusters - 1)
    effect = max(1.0, (observed + typical * pseudo) / (total * share * (1 - share) + pseudo))
    return total / min(typical, effect * (student(level, clusters - 1) / student(level, math.inf)) ** 2)
