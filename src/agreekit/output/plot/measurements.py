"""The plots for measurements."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit._util.text import listing, quote, show, unknown
from agreekit.analyses.diagnose import Diagnosis
from agreekit.analyses.diagnose.measurements import offset_table
from agreekit.data.ratings import Ratings
from agreekit.inference.intervals import check_level
from agreekit.measures import bland_altman as analysis
from agreekit.measures.icc import Icc
from agreekit.measures.result import Result
from agreekit.measures.run import prepare
from agreekit.measures.scores import Slots, require_named_raters
from agreekit.messages.errors import AgreementError
from agreekit.reading.api import as_ratings
from agreekit.results.axes import AS_TEXT, INK, axes_or_new, draw_intervals, shortened
from agreekit.results.blocks import cell, digits_for
from agreekit.results.numbers import confidence

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_OFFSETS = 30
# More points than this are drawn as a picture, which keeps a page small.
_MANY_POINTS = 1000
_LINES = {"bias": ("Bias", "-"), "lower_limit": ("Lower limit", "--"), "upper_limit": ("Upper limit", "--")}


def bland_altman(
    data: Any, *, pair: Sequence[Any] | None = None, level: float = 0.95, ax: "Axes | None" = None, **options: Any
) -> "Axes":
    """Two raters' differences against their means, with the bias, the limits of agreement and their intervals.

    `data` is a result of `bland_altman`, or ratings with its `options`, such as `log=True` for ratios. With more than
    two raters, `pair` names two. Differences are first minus second.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> sizes = {"old": [10.2, 14.1, 8.3, 20.5, 12.0], "new": [11.0, 14.9, 9.6, 21.0, 13.4]}
        >>> ak.plot.bland_altman(sizes).figure.savefig("plot.png")
    """
    check_level(level)
    if not isinstance(data, analysis.BlandAltmanResult):
        ratings = _numeric(
            data, options.pop("cluster", None), options.pop("categories", None), options.pop("values", None)
        )
        pair = _pair(ratings, pair)
        data = analysis.bland_altman(ratings.with_raters(np.isin(ratings.store.names, pair)), **options)
    elif options:
        raise AgreementError("The limits are already computed. Give options to bland_altman, or give ratings here.")
    rules, names = data.rules, _pair(data.given, pair)
    is_turned = names not in rules.spreads
    if (fitted := (names[1], names[0]) if is_turned else names) not in rules.spreads:
        raise AgreementError(f"{listing(map(quote, names))} share too few subjects for limits of agreement.")
    first, second, frequency = _points(data.given, names, rules.paired, rules.log)
    mean, apart, ax = (first + second) / 2, first - second, axes_or_new(ax)
    if rules.log:
        mean, apart = np.exp(mean), np.exp(apart)
    _draw_points(ax, mean, apart, frequency)
    intervals, estimates = data.confint(level), data.estimate
    digits = digits_for(rules.spreads[fitted].sd * rules.unit) if not rules.log else 3
    for figure, own in zip(_LINES, ("bias", "upper_limit", "lower_limit") if is_turned else _LINES, strict=True):
        name, (label, dashes) = rules.name(own, fitted), _LINES[figure]
        values = np.array([estimates[name], *intervals[name]])
        value, *ends = (1 / values if rules.log else -values) if is_turned else values
        ax.axhspan(min(ends), max(ends), color="#b3541e", alpha=0.13, linewidth=0)
        ax.axhline(value, color="#b3541e", linestyle=dashes, linewidth=1.2, label=label)
        # Where the limits are close, their labels still stay apart.
        side = {"bias": "center", "lower_limit": "top", "upper_limit": "bottom"}[figure]
        words = f"{label} {cell(float(value), digits)}"
        ax.text(1.01, value, words, transform=ax.get_yaxis_transform(), va=side, fontsize="small")
    ax.axhline(int(rules.log), color="0.6", linewidth=0.8)
    a, b = _labels(names)
    ax.set_xlabel(f"{'Geometric mean' if rules.log else 'Mean'} of {a} and {b}", **AS_TEXT)
    ax.set_ylabel(f"{a} {'over' if rules.log else 'minus'} {b}", **AS_TEXT)
    if rules.log:
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter("{x:g}")
            low, high = axis.get_view_interval()
            axis.set_minor_formatter("{x:g}" if high < 12 * low else "")
    return ax


def scatter(data: Any, *, pair: Sequence[Any] | None = None, ax: "Axes | None" = None) -> "Axes":
    """One rater's measurements against another's, with the line of equality. `data` is ratings, or a result.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> sizes = {"old": [10.2, 14.1, 8.3, 20.5, 12.0], "new": [11.0, 14.9, 9.6, 21.0, 13.4]}
        >>> ak.plot.scatter(sizes).figure.savefig("plot.png")
    """
    ratings = _numeric(data)
    names = _pair(ratings, pair)
    paired = data.rules.paired if isinstance(data, analysis.BlandAltmanResult) else True
    first, second, frequency = _points(ratings, names, paired)
    if not len(first):
        raise AgreementError(f"{listing(map(quote, names))} measured no subject in the same session.")
    ax = axes_or_new(ax)
    _draw_points(ax, first, second, frequency)
    ends = (*ax.get_xlim(), *ax.get_ylim())
    span = min(ends), max(ends)
    ax.plot(span, span, color="0.5", linewidth=1, zorder=0)
    ax.set(xlim=span, ylim=span, aspect="equal")
    a, b = _labels(names)
    ax.set_xlabel(a, **AS_TEXT)
    ax.set_ylabel(b, **AS_TEXT)
    return ax


def rater_offsets(data: Any, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
    """How far each rater lies above or below the other raters of the same subjects, with an interval.

    `data` is ratings, a result or a diagnosis.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> sizes = {"old": [10.2, 14.1, 8.3, 20.5, 12.0], "new": [11.0, 14.9, 9.6, 21.0, 13.4]}
        >>> ak.plot.rater_offsets(sizes).figure.savefig("plot.png")
    """
    check_level(level)
    table, ax = offset_table(_numeric(data), level), axes_or_new(ax)
    busiest = sorted(table.rows, key=lambda row: -row[2])[:_MOST_OFFSETS]
    draw_intervals(ax, sorted((name, *figures) for name, _, _, *figures in busiest))
    if len(busiest) < len(table.rows):
        ax.set_title(f"{len(busiest)} most active of {len(table.rows):,} raters", fontsize="medium")
    ax.set(xlabel=f"Offset from the other raters, with its {confidence(level)} interval", ylabel="Rater")
    return ax


def _numeric(data: Any, cluster: Any = None, categories: Any = None, values: Any = None) -> Ratings:
    data = data.overall if isinstance(data, Diagnosis) else data
    ratings = as_ratings(data.given if isinstance(data, Result) else data, cluster)
    require_named_raters(ratings, "This plot")
    return prepare(Icc(), ratings, categories, values).ratings


def _pair(ratings: Ratings, pair: Sequence[Any] | None) -> tuple[str, str]:
    raters = ratings.store.names
    names = raters if pair is None else [show(name) for name in ([pair] if isinstance(pair, str) else pair)]
    if len(names) != 2 or names[0] == names[1]:
        raise AgreementError(
            f"This plot compares two raters. Name two of {listing(map(quote, raters))} with `pair`.", code="bad-option"
        )
    for name in names:
        if name not in raters:
            raise AgreementError(unknown("rater", name, raters), code="bad-option")
    return names[0], names[1]


def _labels(names: Sequence[str]) -> list[str]:
    """A bare number on an axis would pass for a value."""
    return [f"rater {name}" if name.isdecimal() else shortened(name) for name in names]


def _points(ratings: Ratings, names: Sequence[str], paired: bool, log: bool = False) -> tuple[Floats, Floats, Floats]:
    """Both raters' scores and their frequency: for each session if they are `paired`, or else each subject's means."""
    ratings = ratings.with_raters(np.isin(ratings.store.names, names))
    store, scores = Slots.of(ratings).ratings.store, ratings.scale.scores("This plot")
    grid = np.append(np.log(scores) if log else scores, np.nan)[store.grid()].reshape(2, -1, store.rows)
    if not paired:
        grid = ratio(np.nansum(grid, axis=1), np.isfinite(grid).sum(axis=1), np.nan)[:, None]
    first, second = (grid[ratings.store.names.index(name)] for name in names)
    both = np.isfinite(first + second)
    return first[both], second[both], np.broadcast_to(store.frequency, both.shape)[both]


def _draw_points(ax: "Axes", x: Floats, y: Floats, frequency: Floats) -> None:
    many = len(x) > _MANY_POINTS
    if (frequency == 1).all():
        ax.plot(x, y, "o", color=INK, alpha=0.2 if many else 0.5, ms=2 if many else 4.5, mew=0, rasterized=many)
    else:
        ax.scatter(x, y, 8 + 150 * frequency / frequency.max(), color=INK, alpha=0.5, linewidths=0, rasterized=many)
