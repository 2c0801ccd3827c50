"""The result that every coefficient returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats
from agreekit.chance import TWO_RATER_NAMES
from agreekit.errors import AgreementError, warn_of_doubts
from agreekit.exports import Exportable
from agreekit.findings import Report, Table
from agreekit.inference import resampling
from agreekit.inference.evidence import Evidence, hull
from agreekit.inference.intervals import RULES, Interval, check_level
from agreekit.notices import Notice, sentences, warning
from agreekit.text import count, unknown

INTERVALS = (*RULES, *resampling.METHODS)
RESAMPLES = 2000
_FACTS = (
    *("estimator", "weight", "g", "subjects", "compared_subjects", "raters", "ratings", "clusters", "scale"),
    *("observed_agreement", "exact_agreement", "headline"),
)

Value = TypeVar("Value")


class Frozen(dict[str, Value]):
    """A dict that cannot be changed."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A result cannot be changed.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __missing__(self, key: str) -> NoReturn:
        alias = TWO_RATER_NAMES.get(str(key).casefold())
        raise KeyError(
            f"{key} is called {alias} here" if alias in self else f"{key}; there are {', '.join(self) or 'none'}"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),), vars(self)


class ConfidenceInterval(NamedTuple):
    lower: float
    upper: float


class Intervals(Frozen[ConfidenceInterval]):
    """(lower, upper) by coefficient. `undefined` counts the resamples in which a coefficient had no value."""

    method: str
    level: float
    undefined: Mapping[str, int] = Frozen()
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, found: Mapping[str, Interval]) -> "Intervals":
        return cls({name: ConfidenceInterval(*ends) for name, ends in found.items()})

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.notices)


@dataclass(frozen=True, repr=False, eq=False)
class Result(Exportable):
    """Estimates with their uncertainty. Print it for a table. Its exports take the options of `confint`."""

    title: str
    estimator: str
    weight: str
    g: int
    scale: str
    observed_agreement: float
    evidence: Evidence
    # Every warning is among these. The later notices and the exact agreement may take a fit, so they wait until asked.
    first_notices: tuple[Notice, ...]
    find_later_notices: Callable[[], tuple[Notice, ...]]
    find_exact_agreement: Callable[[], float]
    convergence: Mapping[str, Any] | None = None
    _resampled: dict[tuple[Any, ...], resampling.Resampled] = field(default_factory=dict)

    @property
    def coefficients(self) -> tuple[str, ...]:
        return tuple(self.evidence.points)

    @property
    def headline(self) -> str:
        """The name of the first coefficient, whose estimate is `float(fit)`."""
        return self.coefficients[0]

    def __float__(self) -> float:
        return float(self.estimate[self.headline])

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        return (*self.first_notices, *self.find_later_notices())

    @cached_property
    def exact_agreement(self) -> float:
        """The share of pairs of ratings that are the same, with no weights. NaN on measurements."""
        return self.find_exact_agreement()

    @property
    def default_interval(self) -> str:
        return self.evidence.default_interval

    @property
    def estimate(self) -> Mapping[str, float]:
        return Frozen({name: points[0].estimate for name, points in self.evidence.points.items()})

    @property
    def se(self) -> Mapping[str, float]:
        return Frozen({name: points[0].se for name, points in self.evidence.points.items()})

    @property
    def range(self) -> Mapping[str, Interval]:
        """The least and greatest value over equally likely fits, for the coefficients where they differ."""
        values = {name: [point.estimate for point in points] for name, points in self.evidence.points.items()}
        return Frozen({name: (min(found), max(found)) for name, found in values.items() if len(found) > 1})

    @property
    def vcov(self) -> Floats:
        return self.evidence.vcov

    @cached_property
    def influence(self) -> Floats:
        """Subjects x coefficients, in the input's order without the subjects that have no rating."""
        sample = self.evidence.sample
        limits.require(self.subjects * len(self.coefficients), limits.CELLS, "influence values", "Use vcov instead.")
        copies = sample.ratings.stores[0].frequency.astype(np.int64)
        values = np.repeat(self.evidence.influence[:, sample.merged_row].T, copies, axis=0)
        values.flags.writeable = False
        return values

    @property
    def subjects(self) -> int:
        return self.evidence.sample.ratings.subject_count

    @property
    def compared_subjects(self) -> int:
        """The subjects that were rated twice or more."""
        return self.evidence.sample.ratings.compared_count

    @property
    def raters(self) -> int | None:
        """None for counts, which do not say who rated."""
        ratings = self.evidence.sample.ratings
        return len(ratings.raters or ratings.pooled_raters) or None

    @property
    def ratings(self) -> int:
        return self.evidence.sample.ratings.rating_count

    @property
    def clusters(self) -> int | None:
        return self.evidence.sample.clusters

    def confint(
        self, level: float = 0.95, method: str | None = None, *, resamples: int | None = None, seed: int | None = None
    ) -> Intervals:
        """Confidence intervals for the coefficients.

        Args:
            level: The confidence level.
            method: The rule or resampling scheme. The default suits the scale.
            resamples: For the bootstrap, how many resamples (2,000).
            seed: For the bootstrap, the seed (0).

        Returns:
            A mapping from each coefficient's name to a named tuple (lower, upper).

        Example:
            >>> import agreekit as ak
            >>> interval = ak.kappa(ak.read(ak.EXAMPLE)).confint()["Conger"]
            >>> round(interval.lower, 2), round(interval.upper, 2)
            (0.39, 0.54)
        """
        check_level(level)
        method = self._checked_method(method, resamples is not None or seed is not None)
        if method in RULES:
            intervals = Intervals.of(self.evidence.intervals(method, level))
        else:
            intervals = self._resampled_intervals(
                method, level, RESAMPLES if resamples is None else resamples, seed or 0
            )
        intervals.method, intervals.level = method, level
        warn_of_doubts(intervals.notices)
        return intervals

    def _checked_method(self, method: str | None, has_bootstrap_options: bool) -> str:
        method = self.default_interval if method is None else method
        if method not in INTERVALS:
            raise AgreementError(unknown("interval", method, INTERVALS))
        if has_bootstrap_options and method != "bootstrap":
            raise AgreementError("The number of resamples and the seed apply only to the bootstrap interval.")
        return method

    def _resampled_intervals(self, method: str, level: float, resamples: int, seed: int) -> Intervals:
        key, given = (method, level, resamples, seed), (self.evidence.sample, self.evidence.refit, dict(self.estimate))
        if key not in self._resampled:
            self._resampled[key] = (
                resampling.jackknife(*given, level)
                if method == "jackknife"
                else resampling.bootstrap(*given, level, resamples, seed)
            )
        found = self._resampled[key]
        widened = {name: hull([found.intervals[name], ends]) for name, ends in self.range.items()}
        intervals = Intervals.of(found.intervals | widened)
        intervals.undefined = Frozen(found.undefined)
        intervals.notices = tuple(
            warning(
                "undefined-resamples",
                f"{name} was undefined in {lost:,} of {found.resamples:,} {method} resamples; the interval uses the "
                "rest.",
            )
            for name, lost in found.undefined.items()
            if lost
        )
        return intervals

    def to_report(self, level: float = 0.95, method: str | None = None, **bootstrap: int | None) -> Report:
        intervals, ratings = self.confint(level, method, **bootstrap), self.evidence.sample.ratings
        clusters = f", over {count(self.clusters, 'cluster')}" if self.clusters else ""
        facts = {
            "Read": ratings.describe(),
            "Scale": self.scale,
            "Method": self.title,
            "Interval": f"{100 * level:g}% {intervals.method}{clusters}",
        }
        if math.isfinite(self.observed_agreement):
            facts["Observed"] = f"{self.observed_agreement:.1%} agreement"
        table = Table(
            ("coefficient", "estimate", "se", "lower", "upper"),
            [(name, self.estimate[name], self.se[name], *intervals[name]) for name in self.coefficients],
        )
        return Report(
            facts,
            {"coefficients": table},
            (*self.notices, *intervals.notices),
            values=lambda: self._values(table, intervals),
            sources=ratings.sources,
        )

    def _values(self, table: Table, intervals: Intervals) -> dict[str, Any]:
        coefficients = {row.pop("coefficient"): row for row in table.records()}
        for name, ends in self.range.items():
            coefficients[name]["range"] = ends
        for name, lost in intervals.undefined.items():
            coefficients[name]["undefined_resamples"] = lost
        return {name: getattr(self, name) for name in _FACTS} | {
            "interval": intervals.method,
            "level": intervals.level,
            "coefficients": coefficients,
            "convergence": self.convergence,
        }
