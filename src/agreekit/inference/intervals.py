"""Confidence limits from an estimate k and its standard error s. See docs/methods.md, under Intervals."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from numbers import Real
from statistics import NormalDist
from typing import Protocol

import numpy as np

from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

Interval = tuple[float, float]

# The name of a measure's own intervals, which assume normally distributed scores.
NORMAL = "normal"
# The interval that textbooks and other programs give: the normal one where there is one, and otherwise Wald's.
PUBLISHED = "published"

# The points u at which `student` takes its mean, with log(1 + exp(2u)) and the weight of each.
_POINTS = np.arange(-320, 321) / 8
_LOG_STRETCH, _DENSITY = np.logaddexp(0, 2 * _POINTS), 1 / (8 * np.pi * np.cosh(_POINTS))
_NEWTON_STEPS, _LARGEST_LOG = 30, 700


class OwnRules(Protocol):
    @property
    def has_normal_theory(self) -> bool: ...

    def interval(self, name: str, level: float, generalize: bool) -> Interval: ...

    def from_raters_alone(self, name: str, level: float) -> Interval | None:
        """The interval for other raters if the subjects were certain, or None if other raters would add nothing."""


@dataclass(frozen=True)
class Point:
    """An estimate with the facts that interval rules use. `units` are clusters if `clustered`, else subjects."""

    estimate: float
    se: float
    units: float
    clustered: bool = False
    least: float = -1.0
    pseudo_weight: float = math.nan
    # How many subjects the estimate is worth, where gaps make that fewer than there are.
    informative: float = math.inf
    most: float = 1.0
    ratings_each: float = 2.0
    # Of the influence values.
    kurtosis: float = 3.0
    # Where the standard error has a part that rests on few raters, that part's degrees of freedom.
    rater_df: float = math.inf
    # Kish's effective number of units, where they count by their sizes.
    sized_units: float = math.inf
    may_miss_patterns: bool = False

    @property
    def unseen(self) -> float:
        """The error from a pattern that no subject showed: one pseudo-subject's, but at most the standard error."""
        return min(self.se, 1 / (self.pseudo_weight + 1)) if self.may_miss_patterns else 0.0


def hull(intervals: Iterable[Interval]) -> Interval:
    """The shortest interval that covers them all, or NaN if any is NaN."""
    ends = list(map(float, chain.from_iterable(intervals)))
    return (math.nan, math.nan) if any(map(math.isnan, ends)) else (min(ends), max(ends))


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise AgreementError(
            f"The confidence level lies between 0 and 1, but it is {level!r}.",
            Remedy("For a 95% interval, use", level=0.95),
            code="bad-option",
        )


def holds_for(generalize: bool = False) -> str:
    return "for other subjects and other raters like these" if generalize else "for other subjects with these raters"


@lru_cache(maxsize=256)
def student(level: float, df: float) -> float:
    """The two-sided quantile of Student's t, or of the normal distribution if `df` is infinite.

    SciPy has it too, but takes longer to import than most analyses take. T is a normal value over a root mean square.
    Averaging the normal tail in its polar form over that root gives

        P(|T| > t) = the mean of (1 + t² (1 + exp(2u)) / df)^(-df / 2), where u has the density 1 / (pi cosh u).

    The trapezoid rule takes this mean to full precision, and Newton's method solves for log t.
    """
    t = -NormalDist().inv_cdf((1 - level) / 2)
    if math.isinf(df) or not (df > 0 and t > 0):
        return t if df > 0 else math.nan
    log_t = math.log(t)
    for _ in range(_NEWTON_STEPS):
        spread = 2 * log_t - math.log(df) + _LOG_STRETCH
        logs = np.logaddexp(0, spread)
        terms = _DENSITY * np.exp(-df / 2 * logs)
        step = math.log((tail := terms.sum()) / (1 - level)) * tail / (df * terms @ np.exp(spread - logs))
        log_t += step
        if abs(step) < 1e-8:
            break
    return math.exp(log_t) if log_t < _LARGEST_LOG else math.inf


def _quantile(point: Point, level: float, df: float = math.inf) -> float:
    return student(level, min(point.units - 1 if point.clustered else math.inf, point.rater_df, df))


def _small_sample_margin(point: Point, level: float) -> float:
    """t s sqrt(n / (n - 1)), since a variance from influence values divides by n and not by n - 1."""
    # A clustered variance already carries its own correction.
    correction = 1.0 if point.clustered else math.sqrt(point.units / (point.units - 1))
    return student(level, min(point.units - 1, point.rater_df)) * point.se * correction


def wald(point: Point, level: float) -> Interval:
    margin = _quantile(point, level) * point.se
    return point.estimate - margin, point.estimate + margin


def _at_the_edge(point: Point) -> Interval:
    """The transformed rules have no slope at 1 and -1, and nothing to say beyond them."""
    return (point.estimate,) * 2 if point.se < 1e-12 else (math.nan, math.nan)


def fisher(point: Point, level: float) -> Interval:
    """The t interval on atanh(k), whose slope is 1 / (1 - k²) (Moss, 2024)."""
    if abs(point.estimate) >= 1:
        return _at_the_edge(point)
    centre, margin = math.atanh(point.estimate), _small_sample_margin(point, level) / (1 - point.estimate**2)
    return math.tanh(centre - margin), math.tanh(centre + margin)


def widened(point: Point, level: float) -> Interval:
    """The t interval on Fisher's intraclass transform, allowing for small samples and heavy tails.

    For n subjects with R ratings each, the limits are z ± t h, transformed back:

        z = log((1 + (R - 1) k) / (1 - k)) / 2 + log(n / (n - 1))
        h = s (dz / dk) n / (n - 3)

    This is the project's own rule. In a small sample both k and s come out too low, and the two terms in n make up for
    that. They are not derived: benchmarks/interval_coverage.py measures the coverage that they give. n is at least 4,
    which keeps the factor finite. With a kurtosis b, s² varies as a chi-square on 2 n / (b - 1) degrees of freedom
    does, so t gets no more than these. The code works on 2 z.
    """
    k, size = point.estimate, max(min(point.units, point.informative), 4)
    if k >= 1:
        return _at_the_edge(point)
    if point.units < 3:
        # Two units lie equally far from their mean, so the standard error may be 0 whatever they are.
        return min(k, point.least), 1.0
    df = min(size - 1, 2 * max(point.units, size) / max(point.kurtosis - 1, 1e-9), point.rater_df)
    margin = student(level, df) * point.se * size / (size - 3)

    def around(value: float) -> list[float]:
        # With gaps an estimate can fall below the transform's floor, which for two ratings is -1.
        each = point.ratings_each if 1 + (point.ratings_each - 1) * value > 1e-9 else 2
        ratio = (1 + (each - 1) * value) / (1 - value)
        centre, reach = math.log(ratio * (size / (size - 1)) ** 2), margin * each / (ratio * (1 - value) ** 2)
        return [
            1 - each / (math.exp(min(max(end, -700), 700)) + (each - 1)) for end in (centre - reach, centre + reach)
        ]

    lower, upper = around(k) if k > min(point.least, -1) else (k, 1.0)
    if k < 0 and point.ratings_each > 1:
        # Near its floor the transform is so steep that any error would reach up to 1. The cap is the width of an
        # interval around 0, which is twice its upper limit.
        upper = min(upper, k + 2 * around(0)[1])
    return min(max(lower, 0.0) if point.least == 0 else lower, k), upper


def arcsine(point: Point, level: float) -> Interval:
    """The t interval on asin(k), whose slope is 1 / sqrt(1 - k²) (Moss, 2024)."""
    if abs(point.estimate) >= 1:
        return _at_the_edge(point)
    centre, margin = math.asin(point.estimate), _small_sample_margin(point, level) / math.sqrt(1 - point.estimate**2)
    return math.sin(max(centre - margin, -math.pi / 2)), math.sin(min(centre + margin, math.pi / 2))


def log_complement(point: Point, level: float) -> Interval:
    """The t interval on log(1 - estimate)."""
    if point.estimate >= 1:
        return _at_the_edge(point)
    gap = 1 - point.estimate
    factor = math.exp(min(_small_sample_margin(point, level) / gap, 700))
    return 1 - gap * factor, 1 - gap / factor


def _of_a_distance(point: Point, level: float) -> Interval:
    """The t interval on the logarithm, with the allowance of `widened` for an error that small samples understate."""
    size = max(min(point.units, point.informative), 4)
    margin = student(level, min(size - 1, point.rater_df)) * point.se * size / (size - 3)
    factor = math.exp(min(margin / point.estimate, 700)) if point.estimate else 1.0
    return point.estimate / factor, point.estimate * factor


def adjusted(point: Point, level: float) -> Interval:
    """Add a pseudo-subject at chance for the lower limit, and one in full agreement for the upper.

    This is the project's own rule, like adding successes and failures to a proportion. It keeps a width where s is 0,
    as when raters never disagree. The sample counts as m subjects (effective_size.py), and a pseudo-subject at v gives

        c = (m k + v) / (m + 1)    limit = c ± z sqrt((m s)² + (v - c)²) / (m + 1)

    s includes `unseen`. z is the normal quantile, or Student's where clusters, raters or large units are few.
    """
    k, m, se = point.estimate, point.pseudo_weight, math.hypot(point.se, point.unseen)
    z = _quantile(point, level, max(point.sized_units - 1, 1))
    low, high = m * k / (m + 1), (m * k + 1) / (m + 1)
    lower = min(k, low - z * math.hypot(m * se, low) / (m + 1))
    upper = high + z * math.hypot(m * se, 1 - high) / (m + 1)
    return max(lower, min(k, point.least)), min(upper, max(k, 1.0))


RULES: dict[str, Callable[[Point, float], Interval]] = {
    "adjusted": adjusted,
    "wald": wald,
    "fisher": fisher,
    "widened": widened,
    "arcsine": arcsine,
    "log": log_complement,
}


# These complete "Confidence intervals use ...".
IN_WORDS = {
    "adjusted": (
        "agreekit's own adjusted Wald interval, which adds one pseudo-subject at chance agreement for the lower "
        "limit and one in full agreement for the upper"
    ),
    "wald": "the Wald interval, which is the estimate plus and minus a multiple of its standard error",
    "fisher": "Student's t on Fisher's z transform",
    "widened": (
        "Student's t on Fisher's intraclass transform, with agreekit's own allowance for small samples and heavy tails"
    ),
    "arcsine": "Student's t on the arcsine transform",
    "log": "Student's t on the logarithm of one minus the coefficient",
    NORMAL: "normal theory",
    "jackknife": "Student's t with the jackknife's standard error",
    "bootstrap": "the percentile bootstrap",
}


def interval_by_rule(method: str, point: Point, level: float) -> Interval:
    if not (math.isfinite(point.estimate) and math.isfinite(point.se)):
        return math.nan, math.nan
    if method in ("adjusted", "log") and (point.least, point.most) == (0, math.inf):
        return _of_a_distance(point, level)
    if method != "wald" and math.isinf(point.most):
        raise AgreementError(f"The {method} interval is for coefficients that cannot exceed 1.", code="bad-option")
    return RULES[method](point, level)
