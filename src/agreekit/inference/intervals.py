"""Confidence limits from an estimate and its standard error."""

import math
from collections.abc import Callable
from functools import lru_cache
from numbers import Real
from statistics import NormalDist
from typing import Protocol

from agreekit.errors import AgreementError
from agreekit.notices import Remedy
from agreekit.records import record

Interval = tuple[float, float]

# The name of a measure's own intervals, which assume normally distributed scores.
NORMAL = "normal"


class OwnRules(Protocol):
    def interval(self, name: str, level: float, generalize: bool) -> Interval: ...


@record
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
    if math.isinf(df):
        return -NormalDist().inv_cdf((1 - level) / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(df, (1 - level) / 2))


def _quantile(point: Point, level: float) -> float:
    return student(level, min(point.units - 1 if point.clustered else math.inf, point.rater_df))


def _small_sample_margin(point: Point, level: float) -> float:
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
    if abs(point.estimate) >= 1:
        return _at_the_edge(point)
    centre, margin = math.atanh(point.estimate), _small_sample_margin(point, level) / (1 - point.estimate**2)
    return math.tanh(centre - margin), math.tanh(centre + margin)


def widened(point: Point, level: float) -> Interval:
    """The t interval on Fisher's intraclass transform, allowing for small samples and heavy tails."""
    k, size = point.estimate, max(min(point.units, point.informative), 4)
    if k >= 1 or k <= min(point.least, -1):
        return _at_the_edge(point)
    # With gaps an estimate can fall below the transform's floor, which for two ratings is -1.
    each = point.ratings_each if 1 + (point.ratings_each - 1) * k > 1e-9 else 2
    ratio = (1 + (each - 1) * k) / (1 - k)
    centre = math.log(ratio) / 2 + math.log(size / (size - 1))
    spread = point.se * each / (2 * ratio * (1 - k) ** 2) * size / (size - 3)
    df = min(size - 1, 2 * size / max(point.kurtosis - 1, 1e-9), point.rater_df)
    margin = student(level, df) * spread
    ratios = (math.exp(min(max(2 * end, -700), 700)) for end in (centre - margin, centre + margin))
    lower, upper = (1 - each / (end + (each - 1)) for end in ratios)
    return min(max(lower, 0.0) if point.least == 0 else lower, k), upper


def arcsine(point: Point, level: float) -> Interval:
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


def adjusted(point: Point, level: float) -> Interval:
    """Add a pseudo-subject at chance for the lower limit, and one in full agreement for the upper."""
    k, m, z = point.estimate, point.pseudo_weight, _quantile(point, level)
    low, high = m * k / (m + 1), (m * k + 1) / (m + 1)
    lower = min(k, low - z * math.hypot(m * point.se, low) / (m + 1))
    upper = high + z * math.hypot(m * point.se, 1 - high) / (m + 1)
    return max(lower, min(k, point.least)), min(upper, max(k, 1.0))


RULES: dict[str, Callable[[Point, float], Interval]] = {
    "adjusted": adjusted,
    "wald": wald,
    "fisher": fisher,
    "widened": widened,
    "arcsine": arcsine,
    "log": log_complement,
}


def interval_by_rule(method: str, point: Point, level: float) -> Interval:
    if not (math.isfinite(point.estimate) and math.isfinite(point.se)):
        return math.nan, math.nan
    if method != "wald" and math.isinf(point.most):
        raise AgreementError(f"The {method} interval is for coefficients that cannot exceed 1.", code="bad-option")
    return RULES[method](point, level)


def interval_of_difference(point: Point, level: float) -> Interval:
    """The t interval for a difference in kappa, widened by one pseudo-subject on which the two differ completely.

    Without it, a small sample in which the two happen to move together would claim to know the difference exactly.
    """
    if not (math.isfinite(point.estimate) and math.isfinite(point.se)):
        return math.nan, math.nan
    margin = math.hypot(_small_sample_margin(point, level), student(level, point.units - 1) / (point.pseudo_weight + 1))
    return point.estimate - margin, point.estimate + margin
