"""Jackknife and bootstrap intervals, by fitting again with other row frequencies."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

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

Refit = Callable[[tuple[Store, ...]], dict[str, Coefficient]]


@dataclass(frozen=True)
class Resampled:
    intervals: dict[str, Interval]
    undefined: dict[str, int]
    resamples: int


def jackknife(sample: Sample, refit: Refit, estimate: dict[str, float], level: float) -> Resampled:
    """The t interval with the delete-one standard error. Equal subjects are left out once and counted for all."""
    stores, copies, reweigh = _units(sample)
    remedy = Remedy("Use the default interval, or", method="bootstrap")
    limits.require(len(copies), limits.JACKKNIFE_FITS, "refits for the jackknife", "", remedy)
    weights = (reweigh(copies - (np.arange(len(copies)) == unit)) for unit in range(len(copies)))
    found, undefined = {}, {}
    for name, values in _refitted(stores, refit, list(estimate), weights, len(copies)).items():
        defined = np.isfinite(values)
        units, undefined[name] = copies[defined].sum(), round(copies[~defined].sum())
        margin = math.nan
        if units > 1:
            deviations = values[defined] - np.average(values[defined], weights=copies[defined])
            margin = student(level, units - 1) * math.sqrt((units - 1) / units * (copies[defined] @ deviations**2))
        found[name] = estimate[name] - margin, min(estimate[name] + margin, 1.0)
    return Resampled(found, undefined, round(copies.sum()))


def bootstrap(
    sample: Sample, refit: Refit, estimate: dict[str, float], level: float, resamples: int, seed: int
) -> Resampled:
    """The percentile interval."""
    require_whole(resamples, 2, "`resamples`")
    require_whole(seed, 0, "`seed`")
    limits.require(resamples, limits.BOOTSTRAP_FITS, "refits for the bootstrap", "Lower `resamples`.")
    stores, copies, reweigh = _units(sample)
    generator, units = np.random.default_rng(seed), round(copies.sum())
    weights = (reweigh(generator.multinomial(units, copies / units).astype(float)) for _ in range(resamples))
    found, undefined = {}, {}
    for name, values in _refitted(stores, refit, list(estimate), weights, resamples).items():
        defined = values[np.isfinite(values)]
        undefined[name] = resamples - len(defined)
        usable = len(defined) > 1 and units > 1
        lower, upper = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2]) if usable else (math.nan, math.nan)
        found[name] = float(lower), float(upper)
    return Resampled(found, undefined, resamples)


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


def _refitted(
    stores: tuple[Store, ...], refit: Refit, names: list[str], weights: Iterator[Floats], total: int
) -> dict[str, Floats]:
    values = np.full((len(names), total), np.nan)
    with progress("Resampling", total) as advance:
        for place, frequency in enumerate(weights):
            advance(1)
            if not frequency.any():
                continue
            try:
                coefficients = refit(tuple(store.reweighted(frequency) for store in stores))
            except LimitError:
                raise
            except AgreementError:
                # The resample lost, say, the only subject that two raters share. It stays NaN and is counted.
                continue
            values[:, place] = [coefficients[name].statistic.value for name in names]
    return dict(zip(names, values, strict=True))
