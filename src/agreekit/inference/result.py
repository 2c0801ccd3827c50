"""The result that every coefficient returns."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats
from agreekit.chance import TWO_RATER_NAMES
from agreekit.errors import AgreementError, Doubt, warn_of_doubts
from agreekit.inference import resampling
from agreekit.inference.evidence import Evidence, hull
from agreekit.inference.intervals import RULES, Interval, check_level
from agreekit.text import aligned, count, printable, strict_json, unknown

INTERVALS = (*RULES, *resampling.METHODS)
RESAMPLES = 2000
_BACKENDS = ("polars", "pandas", "pyarrow")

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


class Intervals(Frozen[Interval]):
    """(lower, upper) by coefficient. `undefined` counts the resamples in which a coefficient had no value."""

    method: str
    level: float
    undefined: Mapping[str, int] = Frozen()
    notes: tuple[str, ...] = ()


class Printed(ABC):
    """Shows as its summary and its notes, in a terminal and in a notebook."""

    notes: tuple[str, ...]

    @abstractmethod
    def summary(self) -> str: ...

    def __repr__(self) -> str:
        return "\n\n".join([self.summary(), *map(note_line, self.notes)])

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'


@dataclass(frozen=True, repr=False, eq=False)
class Result(Printed):
    """Estimates with their uncertainty. Print it for a table."""

    title: str
    estimator: str
    weight: str
    g: int
    scale: str
    observed_agreement: float
    notes: tuple[str, ...]
    evidence: Evidence
    convergence: Mapping[str, Any] | None = None
    _resampled: dict[tuple[Any, ...], resampling.Resampled] = field(default_factory=dict)

    @property
    def coefficients(self) -> tuple[str, ...]:
        return tuple(self.evidence.points)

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
        return round(self.evidence.sample.subjects)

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
        """Confidence intervals by coefficient. `resamples` (2,000) and `seed` (0) are for the bootstrap."""
        check_level(level)
        method = self._checked_method(method, resamples is not None or seed is not None)
        if method in RULES:
            intervals = Intervals(self.evidence.intervals(method, level))
        else:
            intervals = self._resampled_intervals(
                method, level, RESAMPLES if resamples is None else resamples, seed or 0
            )
        intervals.method, intervals.level = method, level
        warn_of_doubts(intervals.notes)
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
        intervals = Intervals(found.intervals | widened)
        intervals.undefined = Frozen(found.undefined)
        intervals.notes = tuple(
            Doubt(
                f"{name} was undefined in {lost:,} of {found.resamples:,} {method} resamples; the interval uses the "
                "rest."
            )
            for name, lost in found.undefined.items()
            if lost
        )
        return intervals

    def _rows(self, intervals: Intervals) -> list[tuple[str, float, float, float, float]]:
        return [(name, self.estimate[name], self.se[name], *intervals[name]) for name in self.coefficients]

    def to_dict(self, level: float = 0.95, method: str | None = None, **bootstrap: int | None) -> dict[str, Any]:
        """Plain values that are strict JSON, with None for what is undefined."""
        intervals = self.confint(level, method, **bootstrap)
        coefficients: dict[str, dict[str, Any]] = {
            row[0]: dict(zip(_COLUMNS[1:], row[1:], strict=True)) for row in self._rows(intervals)
        }
        for name, ends in self.range.items():
            coefficients[name]["range"] = ends
        for name, lost in intervals.undefined.items():
            coefficients[name]["undefined_resamples"] = lost
        facts = ("estimator", "weight", "g", "subjects", "raters", "ratings", "clusters", "scale", "observed_agreement")
        described: dict[str, Any] = strict_json(
            {name: getattr(self, name) for name in facts}
            | {"interval": intervals.method, "level": level, "coefficients": coefficients}
            | {"convergence": self.convergence, "notes": (*self.notes, *intervals.notes)}
        )
        return described

    def to_frame(
        self, level: float = 0.95, method: str | None = None, *, backend: Any = "polars", **bootstrap: int | None
    ) -> Any:
        """One row per coefficient, as a "polars", "pandas" or "pyarrow" table."""
        import narwhals as nw

        if backend not in _BACKENDS:
            raise AgreementError(unknown("backend", backend, _BACKENDS))
        columns = zip(*self._rows(self.confint(level, method, **bootstrap)), strict=True)
        return nw.from_dict(dict(zip(_COLUMNS, map(list, columns), strict=True)), backend=backend).to_native()

    def summary(self, level: float = 0.95, method: str | None = None, **bootstrap: int | None) -> str:
        """The printed table, without the notes."""
        intervals = self.confint(level, method, **bootstrap)
        clusters = f", over {count(self.clusters, 'cluster')}" if self.clusters else ""
        lines = [
            f"Read:      {self.evidence.sample.ratings.describe()}",
            f"Scale:     {self.scale}",
            f"Method:    {self.title}",
            f"Interval:  {100 * level:g}% {intervals.method}{clusters}",
        ]
        if math.isfinite(self.observed_agreement):
            lines.append(f"Observed:  {self.observed_agreement:.1%} agreement")
        return "\n".join([*map(printable, lines), "", aligned(_COLUMNS, self._rows(intervals))])


_COLUMNS = ("coefficient", "estimate", "se", "lower", "upper")


def prefixed(source: str, note: str) -> str:
    """A note that says what it is about, and is still a doubt if it was one."""
    return type(note)(f"{source}: {note}")


def note_line(note: str) -> str:
    return f"{'Warning' if isinstance(note, Doubt) else 'Note'}: {printable(note)}"
