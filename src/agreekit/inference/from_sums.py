"""Figures that depend on the subjects only through sums, so that many resamples take one matrix product."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, Sparse, sparse

Figures = TypeVar("Figures")
Further = TypeVar("Further")

# Sums lose digits that a fit keeps, so a ratio with a denominator below this is left to a fit.
TRUSTED = 1e-6
# Past this many terms the sums would take more memory than the time saved is worth.
MOST_TERMS = 10_000_000


@dataclass(frozen=True)
class FromSums(Generic[Figures]):
    """`terms` is (rows, sums), so frequencies (resamples, rows) times it are the sums that `figures` takes.

    A figure of NaN marks a resample that needs its own fit.
    """

    terms: Sparse
    figures: Callable[[Floats], Figures]
    # False where the figures hold only for the whole sample less one subject.
    suits_any_resample: bool = True

    def then(self, further: Callable[[Figures], Further]) -> "FromSums[Further]":
        return FromSums(self.terms, lambda sums: further(self.figures(sums)), self.suits_any_resample)

    def among(self, rows: Bools) -> "FromSums[Figures]":
        """Sums over some rows as sums over all."""
        places = np.flatnonzero(rows)
        return replace(self, terms=sparse(places, np.arange(len(places)), (len(rows), len(places))) @ self.terms)


def side_by_side(*terms: "Floats | Sparse") -> Sparse:
    from scipy.sparse import csr_array, hstack

    return csr_array(hstack([csr_array(part) for part in terms], format="csr"))


def together(*parts: FromSums[Any]) -> FromSums[list[Any]]:
    """The figures of each part, from the same rows."""
    ends = np.cumsum([part.terms.shape[1] for part in parts])[:-1]
    return FromSums(
        side_by_side(*(part.terms for part in parts)),
        lambda sums: [part.figures(own) for part, own in zip(parts, np.split(sums, ends, axis=1), strict=True)],
        all(part.suits_any_resample for part in parts),
    )


def sums_of(*columns: Floats) -> FromSums[Floats]:
    """The sums of some values for each row, laid out sums x resamples."""
    return FromSums(side_by_side(np.stack(columns, axis=1)), np.transpose)


def frequencies_of(rows: Ints) -> FromSums[Floats]:
    """The frequencies themselves, (resamples, rows), with all the rows in this order."""
    return FromSums(sparse(rows, np.arange(len(rows)), (len(rows), len(rows))), np.asarray)
