"""How a standard error moves with its estimate. Power depends on it, since an interval uses the study's own."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

import numpy as np

from agreekit.arrays import Floats
from agreekit.errors import AgreementError
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import Point

# The variance at each estimate, up to a factor.
VarianceFunction = Callable[[Floats], Floats]

_TILTS = np.sinh(np.linspace(-4, 4, 17)) / 14


def crossing(rising: Callable[[float], float], low: float, high: float) -> float:
    """Where it passes 0, or the nearer end if it does not."""
    from scipy.optimize import brentq

    rising = cache(rising)
    if rising(low) >= 0:
        return low
    return high if rising(high) <= 0 else float(brentq(rising, low, high, xtol=1e-6 * (high - low)))


def through(nodes: Iterable[tuple[float, float]]) -> VarianceFunction:
    """From estimates with their variances. Full agreement has none."""
    estimates, variances = np.array(sorted([*(node for node in nodes if math.isfinite(sum(node))), (1.0, 0.0)])).T
    return lambda at: np.asarray(np.interp(at, estimates, variances))


def of_correlation(point: Point) -> VarianceFunction:
    """The one that Fisher's intraclass transform makes constant."""
    return lambda at: ((1 - at) * np.maximum(1 + (point.ratings_each - 1) * at, 1e-6)) ** 2


def by_tilting(evidence: Evidence, name: str) -> VarianceFunction:
    """Refit the pilot with its units reweighted by their influence, as in likely studies with other estimates."""
    sample = evidence.sample
    rows, codes = len(sample.frequency), sample.cluster_codes
    # Merged rows mix clusters, so with clusters the weights go on the rows as they were read.
    merged = np.arange(rows)[slice(None) if codes is None else sample.merged_row]
    copies = sample.frequency if codes is None else sample.ratings.stores[0].frequency

    def by_unit(influence: Floats) -> Floats:
        """For each row, the influence of its subject or of its whole cluster."""
        own = influence[merged]
        return own if codes is None else np.asarray(np.bincount(codes, own * copies)[codes], float)

    pull = by_unit(evidence.influence[list(evidence.points).index(name)])
    pull = pull / math.sqrt(np.average(pull**2, weights=copies))
    nodes = []
    for tilt in _TILTS:
        weights = copies * np.exp(np.clip(tilt * pull, -5, 5))
        weights *= copies.sum() / weights.sum()
        frequency = np.asarray(np.bincount(merged, weights, rows), float)
        # An extreme tilt may leave no fit, and its neighbours then stand in.
        with suppress(AgreementError):
            statistic = evidence.refit(tuple(store.reweighted(frequency) for store in sample.stores))[name].statistic
            influence = statistic.influence(rows)
            nodes.append((statistic.value, float(weights @ (influence[merged] * by_unit(influence)))))
    return through(nodes)
