"""Figures that depend on the subjects only through sums, so that many resamples take one matrix product."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from agreekit.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Figures = TypeVar("Figures")
Further = TypeVar("Further")

# Sums lose digits that a fit keeps, so a ratio with a denominator below this is left to a fit.
TRUSTED = 1e-6
# Past this many terms the sums would take more memory than the time saved is worth.
MOST_TERMS = 10_000_000


@dataclass(frozen=True)
class FromSums(Generic[Figures]):
    """`terms` is rows x sums, and `figures` takes resamples x sums. NaN marks a resample that needs its own fit."""

    terms: "csr_array"
    figures: Callable[[Floats], Figures]

    def then(self, further: Callable[[Figures], Further]) -> "FromSums[Further]":
        return FromSums(self.terms, lambda sums: further(self.figures(sums)))


def side_by_side(*terms: "Floats | csr_array") -> "csr_array":
    from scipy.sparse import csr_array, hstack

    return csr_array(hstack([csr_array(part) for part in terms], format="csr"))
