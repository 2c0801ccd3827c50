"""P-values that cannot contradict an interval, since they are read from it."""

import math
from collections.abc import Callable

from agreekit._util.text import unknown
from agreekit.inference.intervals import Interval
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

ALTERNATIVES = ("two-sided", "greater", "less")
# A confidence level cannot come closer to 1 than this in floating point.
SMALLEST_P = 1e-15
_HALVINGS = 48

AtLevel = Callable[[float], Interval]


def check_alternative(alternative: str) -> None:
    if alternative not in ALTERNATIVES:
        raise AgreementError(unknown("alternative", alternative, ALTERNATIVES), code="bad-option")


def two_sided_level(level: float, alternative: str) -> float:
    """The level of the two-sided interval that has the limit asked for."""
    check_alternative(alternative)
    if alternative == "two-sided":
        return level
    if level <= 0.5:
        raise AgreementError(
            "A one-sided interval needs a confidence level above 0.5.", Remedy("Use", level=0.95), code="bad-option"
        )
    return 2 * level - 1


def one_sided(interval: Interval, alternative: str, least: float = -math.inf, most: float = math.inf) -> Interval:
    lower, upper = interval
    if math.isnan(lower):
        return interval
    return min(least, lower) if alternative == "less" else lower, most if alternative == "greater" else upper


def reach(interval: AtLevel, value: float) -> tuple[float, float]:
    """The two-sided p-value against `value`, and how far the interval's centre lies above it.

    The p-value is one minus the level at which the interval just reaches the value, found by halving on log p.
    """
    lower, upper = interval(SMALLEST_P)
    if math.isnan(lower):
        return math.nan, math.nan
    if lower <= value <= upper:
        return 1.0, lower - value
    outside, inside = 0.0, math.log(SMALLEST_P)
    for _ in range(_HALVINGS):
        middle = (outside + inside) / 2
        ends = interval(-math.expm1(middle))
        outside, inside = (outside, middle) if ends[0] <= value <= ends[1] else (middle, inside)
    return math.exp(outside), lower - value


def sided(two_sided_p: float, excess: float, alternative: str) -> float:
    """The p-value for the alternative, if the estimate lies `excess` above the value that is tested."""
    if alternative == "two-sided":
        return two_sided_p
    return two_sided_p / 2 if (excess > 0) == (alternative == "greater") else 1 - two_sided_p / 2


def p_in_words(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.4f}"
