"""Jackknife and bootstrap intervals, from other row frequencies: by sums where a model has them, or else by refits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, Sparse, effective_count, spans, sparse
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.data.sums import workloads
from agreekit.inference.delta import Coefficient
from agreekit.inference.from_sums import MOST_TERMS, FromSums
from agreekit.inference.intervals import Interval, student
from agreekit.inference.sample import Sample
from agreekit.messages.errors import AgreementError, LimitError, require_whole
from agreekit.messages.notices import Notice, Remedy, warning

METHODS = ("jackknife", "bootstrap")
_BATCH_CELLS = 1 << 19
# With up to this many cells for each term, a product with the whole matrix is up to three times faster.
_DENSE_CELLS_PER_TERM = 5


class Refit(ABC):
    """A model that gives the same coefficients for other ratings."""

    @abstractmethod
    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]: ...

    @property
    def counts_work(self) -> bool:
        """Whether a rater counts by their number of ratings, and not as much as any other."""
        return False

    def without_each_rater(self, stores: tuple[Store, ...]) -> dict[str, Floats] | None:
        """Each coefficient without each rater, or None if that takes a fit for each."""
        return None

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        """Each coefficient in resamples, or None if that takes a fit for each."""
        return None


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


def undefined_resamples(name: str, method: str, lost: int, resamples: int) -> tuple[Notice, ...]:
    sentence = f"{name} was undefined in {lost:,} of {resamples:,} {method} resamples; the interval uses the rest."
    return (warning("undefined-resamples", sentence),) if lost else ()


def jackknife(sample: Sample, refit: Refit, estimate: dict[str, float]) -> dict[str, Resampled]:
    """Each coefficient without each subject or cluster. Equal subjects are left out once and counted for all."""
    units = _Units.of(sample, refit, list(estimate), leaves_out_one=True)
    copies = units.copies
    remedy = Remedy("Use the default interval, or", method="bootstrap")
    limits.require(len(copies), limits.JACKKNIFE_FITS, "refits for the jackknife", "", remedy)
    whole = None if units.sums is None else copies @ units.sums.terms

    def without_each(batch: slice) -> Floats:
        return units.values(
            batch,
            lambda terms: whole - terms[batch].toarray(),
            lambda place: copies - (np.arange(len(copies)) == batch.start + place),
        )

    found = units.in_batches(len(copies), without_each, cells_each=0)
    return {name: Resampled("jackknife", estimate[name], values, copies) for name, values in found.items()}


def bootstrap(
    sample: Sample,
    refit: Refit,
    estimate: dict[str, float],
    resamples: int,
    seed: int,
    joint: tuple[Ints, Floats] | None = None,
) -> dict[str, Resampled]:
    """Each coefficient in seeded resamples. Fits with the same seed and `joint` units get the same resamples."""
    require_whole(resamples, 2, "`resamples`")
    require_whole(seed, 0, "`seed`")
    limits.require(resamples, limits.BOOTSTRAP_FITS, "refits for the bootstrap", "Lower `resamples`.")
    units, generator = _Units.of(sample, refit, list(estimate), joint=joint), np.random.default_rng(seed)
    total, dense = round(units.copies.sum()), None if units.sums is None else _dense_if_faster(units.sums.terms)

    def drawn(batch: slice) -> Floats:
        copies = generator.multinomial(total, units.copies / total, batch.stop - batch.start).astype(float)
        return units.values(
            batch, lambda terms: copies @ (terms if dense is None else dense), lambda place: copies[place]
        )

    found = units.in_batches(resamples, drawn, cells_each=len(units.copies))
    return {name: Resampled("bootstrap", estimate[name], values, np.ones(resamples)) for name, values in found.items()}


def _dense_if_faster(terms: Sparse) -> Floats | None:
    is_dense = math.prod(terms.shape) <= min(_DENSE_CELLS_PER_TERM * terms.nnz, 2 * MOST_TERMS)
    return terms.toarray() if is_dense else None


@dataclass(frozen=True)
class _Units:
    """The kinds of subject, or the clusters, that are drawn or left out. Values are laid out names x resamples."""

    stores: tuple[Store, ...]
    copies: Floats
    # Units x rows: how many subjects of each row one copy holds. None where the units are the rows.
    holds: "Sparse | None"
    refit: Refit
    names: list[str]
    lacks_one_subject: bool = False

    @classmethod
    def of(
        cls,
        sample: Sample,
        refit: Refit,
        names: list[str],
        leaves_out_one: bool = False,
        joint: tuple[Ints, Floats] | None = None,
    ) -> "_Units":
        """`joint` has each row's unit among those of several fits, and each unit's copies."""
        stores = sample.ratings.stores
        merged_row: Ints = np.arange(stores[0].rows)
        frequency = stores[0].frequency
        if len(stores) == 1:
            merged, merged_row = stores[0].distinct()
            stores = (merged,)
        if joint is None:
            if sample.cluster_codes is None:
                return cls(stores, stores[0].frequency, None, refit, names, leaves_out_one)
            joint = sample.cluster_codes, np.ones(round(sample.units))
        unit, copies = joint
        holds = sparse(unit, merged_row, (len(copies), stores[0].rows), frequency / copies[unit])
        return cls(stores, copies, holds, refit, names)

    @cached_property
    def sums(self) -> FromSums[dict[str, Floats]] | None:
        """The model's sums, with a row of terms for each unit. None if every resample needs its own fit."""
        sums = self.refit.from_sums(self.stores)
        if sums is None or not (sums.suits_any_resample or self.lacks_one_subject):
            return None
        return sums if self.holds is None else replace(sums, terms=self.holds @ sums.terms)

    def in_batches(self, total: int, values: Callable[[slice], Floats], cells_each: int) -> dict[str, Floats]:
        cells_each += _BATCH_CELLS if self.sums is None else self.sums.terms.shape[1]
        found = np.empty((len(self.names), total))
        with progress("Resampling", total) as advance:
            for batch in spans(total, cells_each, _BATCH_CELLS):
                found[:, batch] = values(batch)
                advance(batch.stop - batch.start)
        return dict(zip(self.names, found, strict=True))

    def values(self, batch: slice, add_up: Callable[[Sparse], Floats], copies: Callable[[int], Floats]) -> Floats:
        """The values in a batch of resamples. Those that the sums leave undefined are fitted one by one.

        `add_up` turns the terms into the batch's sums, and `copies` gives the units' copies in one of its resamples.
        """
        values = np.full((len(self.names), batch.stop - batch.start), np.nan)
        if self.sums is not None:
            with np.errstate(invalid="ignore", divide="ignore"):
                figures = self.sums.figures(add_up(self.sums.terms))
            values[:] = [figures[name] for name in self.names]
        unsettled = np.flatnonzero(~np.isfinite(values).all(axis=0)).tolist()
        resamples = (self._reweighted(copies(place)) for place in unsettled)
        values[:, unsettled] = list(refitted(resamples, self.refit, self.names, len(unsettled)).values())
        return values

    def _reweighted(self, copies: Floats) -> tuple[Store, ...]:
        frequency = copies if self.holds is None else copies @ self.holds
        return tuple(store.reweighted(frequency) for store in self.stores)


def refitted(resamples: Iterator[tuple[Store, ...]], refit: Refit, names: list[str], total: int) -> dict[str, Floats]:
    """Each coefficient in each of `total` resamples, with NaN where it cannot be fitted."""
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


_LEAST_RATERS = 3
_CROWD = 10
_THESE_RATERS = "For an interval that holds for these raters, leave out `generalize`."


@dataclass(frozen=True)
class RaterSpread:
    """`moves` has an array (raters,) for each coefficient, whose squares add up to its jackknife variance."""

    moves: Mapping[str, Floats]
    df: float

    def variance(self, name: str) -> float:
        return float(self.moves[name] @ self.moves[name])


def is_crowd(sample: Sample) -> bool:
    """Whether there are many named raters, of whom each subject had only some."""
    store = sample.ratings.stores[0]
    raters = len(store.raters or ())
    return raters >= _CROWD and 2 * store.total(store.sizes) <= raters * store.subjects


def rater_spread(sample: Sample, refit: Refit, names: list[str]) -> RaterSpread:
    stores = sample.ratings.stores
    raters = len(stores[0].raters or ())
    if raters < _LEAST_RATERS:
        raise AgreementError(
            "An interval for other raters comes from leaving out each rater in turn, so it needs three or more "
            f"raters, each with a name. {_THESE_RATERS}",
            code="too-few-raters",
        )
    if len(stores) == 1:
        stores = (stores[0].compacted()[0],)
    found = refit.without_each_rater(stores)
    if found is None:
        limits.require(raters, limits.RATER_FITS, "refits, one without each rater", _THESE_RATERS)
        found = refitted((_without(stores, rater) for rater in range(raters)), refit, names, raters)
    work = np.sum([workloads(store) for store in stores], axis=0) if refit.counts_work else np.ones(raters)
    # A few busy raters count as few.
    return RaterSpread({name: _moves(found[name]) for name in names}, max(effective_count(work), _LEAST_RATERS) - 1)


def _without(stores: tuple[Store, ...], rater: int) -> tuple[Store, ...]:
    rest = [store.with_raters(np.arange(len(store.names)) != rater) for store in stores]
    rated = np.any([store.sizes > 0 for store in rest], axis=0)
    return tuple(store.take(rated) for store in rest)


def _moves(values: Floats) -> Floats:
    """sqrt((R - 1) / R) times the deviations of R values. All are NaN if leaving out some rater leaves no value."""
    values = np.where(np.isfinite(values), values, np.nan)
    return np.asarray((values - values.mean()) * math.sqrt(1 - 1 / len(values)))
