"""Jackknife and bootstrap intervals, by fitting again with other row frequencies."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats, Ints
from agreekit.data.store import Store
from agreekit.errors import AgreementError, LimitError, require_whole
from agreekit.inference.delta import Coefficient
from agreekit.inference.intervals import Interval, student
from agreekit.inference.sample import Sample
from agreekit.notices import Remedy
from agreekit.progress import progress

METHODS = ("jackknife", "bootstrap")


class Refit(Protocol):
    """A model that gives the same coefficients for other ratings."""

    @property
    def counts_work(self) -> bool:
        """Whether a rater counts by their number of ratings, and not as much as any other."""

    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]: ...

    def without_each_rater(self, stores: tuple[Store, ...]) -> dict[str, Floats] | None:
        """Each coefficient without each rater, or None if that takes a fit for each."""


@dataclass(frozen=True)
class Resampled:
    """One coefficient's values in the resamples, each of which stands for so many `copies`."""

    method: str
    estimate: float
    values: Floats
    copies: Floats

    @property
    def resamples(self) -> int:
        return round(float(self.copies.sum()))

    @property
    def undefined(self) -> int:
        return round(float(self.copies[~np.isfinite(self.values)].sum()))

    @property
    def has_no_spread(self) -> bool:
        defined = self.values[np.isfinite(self.values)]
        return len(defined) > 0 and bool(np.ptp(defined) < 1e-12)

    def interval(self, level: float) -> Interval:
        """The bootstrap's percentile interval, or the t interval with the jackknife's standard error."""
        defined = np.isfinite(self.values)
        values, copies = self.values[defined], self.copies[defined]
        if (units := copies.sum()) < 2:
            return math.nan, math.nan
        if self.method == "bootstrap":
            lower, upper = np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
            return lower, upper
        deviations = values - np.average(values, weights=copies)
        margin = student(level, units - 1) * math.sqrt((units - 1) / units * (copies @ deviations**2))
        return self.estimate - margin, self.estimate + margin


def jackknife(sample: Sample, refit: Refit, estimate: dict[str, float]) -> dict[str, Resampled]:
    """Equal subjects are left out once and counted for all."""
    stores, copies, reweigh = _units(sample)
    remedy = Remedy("Use the default interval, or", method="bootstrap")
    limits.require(len(copies), limits.JACKKNIFE_FITS, "refits for the jackknife", "", remedy)
    weights = (reweigh(copies - (np.arange(len(copies)) == unit)) for unit in range(len(copies)))
    found = refitted(_reweighted(stores, weights), refit, list(estimate), len(copies))
    return {name: Resampled("jackknife", estimate[name], values, copies) for name, values in found.items()}


def bootstrap(
    sample: Sample, refit: Refit, estimate: dict[str, float], resamples: int, seed: int
) -> dict[str, Resampled]:
    require_whole(resamples, 2, "`resamples`")
    require_whole(seed, 0, "`seed`")
    limits.require(resamples, limits.BOOTSTRAP_FITS, "refits for the bootstrap", "Lower `resamples`.")
    stores, copies, reweigh = _units(sample)
    generator, units = np.random.default_rng(seed), round(copies.sum())
    weights = (reweigh(generator.multinomial(units, copies / units).astype(float)) for _ in range(resamples))
    found = refitted(_reweighted(stores, weights), refit, list(estimate), resamples)
    return {name: Resampled("bootstrap", estimate[name], values, np.ones(resamples)) for name, values in found.items()}


def _units(sample: Sample) -> tuple[tuple[Store, ...], Floats, Callable[[Floats], Floats]]:
    """The stores to refit, the copies of each kind of unit, and the way from such copies to row frequencies."""
    stores = sample.ratings.stores
    merged_row: Ints = np.arange(stores[0].rows)
    frequency, clusters = stores[0].frequency, sample.cluster_codes
    if len(stores) == 1:
        merged, merged_row = stores[0].distinct()
        stores = (merged,)
    if clusters is None:
        return stores, stores[0].frequency, lambda copies: copies

    def reweigh(copies: Floats) -> Floats:
        return np.bincount(merged_row, copies[clusters] * frequency).astype(float)

    return stores, np.ones(round(sample.units)), reweigh


def _reweighted(stores: tuple[Store, ...], weights: Iterator[Floats]) -> Iterator[tuple[Store, ...]]:
    return (tuple(store.reweighted(frequency) for store in stores) for frequency in weights)


def refitted(resamples: Iterator[tuple[Store, ...]], refit: Refit, names: list[str], total: int) -> dict[str, Floats]:
    values = np.full((len(names), total), np.nan)
    with progress("Resampling", total) as advance:
        for place, stores in enumerate(resamples):
            advance(1)
            if not stores[0].rows:
                continue
            try:
                coefficients = refit(stores)
            except LimitError:
                raise
            except AgreementError:
                # The resample lost, say, the only subject that two raters share. It stays NaN and is counted.
                continue
            values[:, place] = [
                coefficients[name].statistic.value if name in coefficients else np.nan for name in names
            ]
    return dict(zip(names, values, strict=True))
