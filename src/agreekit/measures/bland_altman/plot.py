"""The plot of two raters' differences against their means."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit._util.text import listing, quote
from agreekit.data.ratings import Ratings
from agreekit.measures.result import Intervals
from agreekit.measures.scores import Slots
from agreekit.messages.errors import AgreementError
from agreekit.results.numbers import decimals_for, number
from agreekit.results.pictures import AS_TEXT, INK, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from agreekit.measures.bland_altman import BlandAltmanResult

# More points than this are drawn as a picture, which keeps a page small.
_MANY_POINTS = 1000
_LINES = {"bias": ("Bias", "-"), "lower_limit": ("Lower limit", "--"), "upper_limit": ("Upper limit", "--")}


def draw_differences(fit: "BlandAltmanResult", names: tuple[str, str], intervals: Intervals, ax: "Axes") -> None:
    """The raters may be named in either order."""
    rules = fit._rules
    is_reversed = names not in rules.spreads
    if (fitted := (names[1], names[0]) if is_reversed else names) not in rules.spreads:
        raise AgreementError(f"{listing(map(quote, names))} share too few subjects for limits of agreement.")
    first, second, frequency = paired_scores(fit._given, names, rules.paired, rules.log)
    mean, apart = (first + second) / 2, first - second
    if rules.log:
        mean, apart = np.exp(mean), np.exp(apart)
    draw_dots(ax, mean, apart, frequency)
    digits = decimals_for(rules.spreads[fitted].sd * rules.unit) if not rules.log else 3
    for figure, own in zip(_LINES, ("bias", "upper_limit", "lower_limit") if is_reversed else _LINES, strict=True):
        name, (label, dashes) = rules.name(own, fitted), _LINES[figure]
        values = np.array([fit.estimate[name], *intervals[name]])
        value, *ends = (1 / values if rules.log else -values) if is_reversed else values
        ax.axhspan(min(ends), max(ends), color="#b3541e", alpha=0.13, linewidth=0)
        ax.axhline(value, color="#b3541e", linestyle=dashes, linewidth=1.2, label=label)
        # Where the limits are close, their labels still stay apart.
        side = {"bias": "center", "lower_limit": "top", "upper_limit": "bottom"}[figure]
        words = f"{label} {number(float(value), digits)}"
        ax.text(1.01, value, words, transform=ax.get_yaxis_transform(), va=side, fontsize="small")
    ax.axhline(int(rules.log), color="0.6", linewidth=0.8)
    a, b = axis_names(names)
    ax.set_xlabel(f"{'Geometric mean' if rules.log else 'Mean'} of {a} and {b}", **AS_TEXT)
    ax.set_ylabel(f"{a} {'over' if rules.log else 'minus'} {b}", **AS_TEXT)
    if rules.log:
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter("{x:g}")
            low, high = axis.get_view_interval()
            axis.set_minor_formatter("{x:g}" if high < 12 * low else "")


def axis_names(names: Sequence[str]) -> list[str]:
    """A bare number on an axis would pass for a value."""
    return [f"rater {name}" if name.isdecimal() else shortened(name) for name in names]


def paired_scores(
    ratings: Ratings, names: Sequence[str], paired: bool, log: bool = False
) -> tuple[Floats, Floats, Floats]:
    """Both raters' scores and their frequency: for each session if they are `paired`, or else each subject's means."""
    ratings = ratings.with_raters(np.isin(ratings.store.names, names))
    store, scores = Slots.of(ratings).ratings.store, ratings.scale.scores("This plot")
    grid = np.append(np.log(scores) if log else scores, np.nan)[store.grid()].reshape(2, -1, store.rows)
    if not paired:
        grid = ratio(np.nansum(grid, axis=1), np.isfinite(grid).sum(axis=1), np.nan)[:, None]
    first, second = (grid[ratings.store.names.index(name)] for name in names)
    both = np.isfinite(first + second)
    return first[both], second[both], np.broadcast_to(store.frequency, both.shape)[both]


def draw_dots(ax: "Axes", x: Floats, y: Floats, frequency: Floats) -> None:
    many = len(x) > _MANY_POINTS
    if (frequency == 1).all():
        ax.plot(x, y, "o", color=INK, alpha=0.2 if many else 0.5, ms=2 if many else 4.5, mew=0, rasterized=many)
    else:
        ax.scatter(x, y, 8 + 150 * frequency / frequency.max(), color=INK, alpha=0.5, linewidths=0, rasterized=many)
