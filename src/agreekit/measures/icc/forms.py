"""The forms of the intraclass correlation, and their intervals from normal theory."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from agreekit.estimators.variances.design import Variances
from agreekit.inference.intervals import Interval, hull
from agreekit.inference.mean_squares import RATER, SESSION, SUBJECT, MeanSquares, Ratio


class Form(NamedTuple):
    """A form is signal / (signal + noise), with the noise divided by the number of raters if it is `averaged`."""

    also_called: str = ""
    absolute: bool = True
    averaged: bool = False
    one_way: bool = False
    # The facet that two compared ratings have in common.
    fixed: str = SESSION

    @property
    def choices(self) -> dict[str, Any]:
        return {"fixed": [self.fixed], "absolute": self.absolute}


FORMS = {
    "ICC(A,1)": Form("ICC(2,1)"),
    "ICC(C,1)": Form("ICC(3,1)", absolute=False),
    "ICC(1,1)": Form("ICC(1,1)", one_way=True),
    "ICC(A,k)": Form("ICC(2,k)", averaged=True),
    "ICC(C,k)": Form("ICC(3,k)", absolute=False, averaged=True),
    "ICC(1,k)": Form("ICC(1,k)", averaged=True, one_way=True),
    "between": Form(),
    "within": Form(fixed=RATER),
}


@dataclass(frozen=True)
class IccRules:
    """The fits, by whether they are one-way, are of scores divided by `unit`. A subject has `each` raters."""

    fits: Mapping[bool, Variances]
    # None for a form that the design does not identify.
    ratios: Mapping[str, Ratio | None]
    each: float
    unit: float
    has_normal_theory: bool

    @property
    def main(self) -> Variances:
        return next(iter(self.fits.values()))

    @property
    def is_two_way(self) -> bool:
        return False in self.fits

    def without_influence(self) -> "IccRules":
        """A result keeps its rules, and should not keep the memory behind each variance."""
        return replace(self, fits={one_way: replace(fit, parts=[]) for one_way, fit in self.fits.items()})

    def of(self, name: str) -> tuple[MeanSquares, Ratio]:
        ratio = self.ratios[name]
        assert ratio is not None
        return self.fits[FORMS[name].one_way].squares, ratio

    def by_pivot(self, name: str) -> bool:
        """Whether the raters' levels are part of the form, so that other raters call for another interval."""
        return self.is_two_way and FORMS[name].absolute

    def interval(self, name: str, level: float, generalize: bool) -> Interval:
        squares, ratio = self.of(name)
        published = self._stepped_up(name, squares.published(ratio, level))
        if not (generalize and self.by_pivot(name)):
            return published
        pivot = self._pivot(name, level, SUBJECT, RATER)
        # The one-way estimate falls short of agreement where raters differ in level, so its own interval is covered.
        return hull([pivot, published] if FORMS[name].one_way else [pivot])

    def from_raters_alone(self, name: str, level: float) -> Interval | None:
        return self._pivot(name, level, RATER) if self.by_pivot(name) else None

    def _pivot(self, name: str, level: float, *others: str) -> Interval:
        # Where raters rate many subjects, the one-way model's errors are not independent. Its target is agreement.
        squares, ratio = self.of("ICC(A,1)" if FORMS[name].one_way else name)
        return self._stepped_up(name, squares.pivot(ratio, level, others))

    def _stepped_up(self, name: str, ends: Interval) -> Interval:
        """The limits within their range. For the mean of k raters, r becomes k r / (1 + (k - 1) r) (Spearman-Brown)."""

        def mean_of_raters(single: float) -> float:
            total = 1 + (self.each - 1) * single
            return single if math.isinf(single) else self.each * single / total if total > 0 else -math.inf

        lower, upper = map(mean_of_raters, ends) if FORMS[name].averaged else (max(end, -1.0) for end in ends)
        return min(lower, 1.0), min(upper, 1.0)
