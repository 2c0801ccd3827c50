"""The plot of two raters' differences against their means."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import listing, quote
from agreekit.measures.result import Intervals
from agreekit.messages.errors import AgreementError
from agreekit.results.numbers import decimals_for, number
from agreekit.results.pictures import AS_TEXT, INK, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from agreekit.measures.bland_altman.result import BlandAltmanResult

# More points than this are drawn as a picture, which keeps a page small.
_MANY_POINTS = 1000
_LINES = {
    "bias": ("Bias", "-", "center"),
    "lower_limit": ("Lower limit", "--", "top"),
    "upper_limit": ("Upper limit", "--", "bottom"),
}
_RUST, _SHAPES = "#b3541e", "os^vDP"


def draw_differences(fit: "BlandAltmanResult", names: tuple[str, str], intervals: Intervals, ax: "Axes") -> None:
    """The raters may be named in either order."""
    rules = fit._rules
    is_reversed = names not in rules.spreads
    if (fitted := (names[1], names[0]) if is_reversed else names) not in rules.spreads:
        raise AgreementError(f"{listing(map(quote, names))} share too few subjects for limits of agreement.")
    sizes, apart = fit._points(fitted)
    shown = np.exp if rules.log else np.asarray
    sign = -1 if is_reversed else 1
    _draw_pairs(ax, shown(sizes), shown(sign * apart), fit._evidence.sample.frequency)
    if fit._model.regress:
        rows = np.array(list(fit._limits_by_size(fitted, intervals.level)))
        span, figures = rows[:, 0], np.split(rows[:, 1:].T, 3)
    else:
        own = (rules.name(figure, fitted) for figure in _LINES)
        span, figures = None, [np.array([fit.estimate[name], *intervals[name]])[:, None] for name in own]
    digits = 3 if rules.log else decimals_for(rules.spreads[fitted].sd * rules.unit)
    for (label, dashes, side), values in zip(_LINES.values(), [figures[0], *figures[1:][::sign]], strict=True):
        value, *ends = values**sign if rules.log else values * sign
        if span is None:
            ax.axhspan(min(ends)[0], max(ends)[0], color=_RUST, alpha=0.13, linewidth=0)
            ax.axhline(value[0], color=_RUST, linestyle=dashes, linewidth=1.2, label=label)
            label = f"{label} {number(float(value[0]), digits)}"
        else:
            ax.fill_between(span, *ends, color=_RUST, alpha=0.13, linewidth=0)
            ax.plot(span, value, color=_RUST, linestyle=dashes, linewidth=1.2, label=label)
        # Where the limits are close, their labels still stay apart.
        ax.text(1.01, value[-1], label, transform=ax.get_yaxis_transform(), va=side, fontsize="small")
    ax.axhline(int(rules.log), color="0.6", linewidth=0.8)
    if (most := fit._model.acceptable) is not None:
        for bound in (most, 1 / most if rules.log else -most):
            ax.axhline(bound, color="0.2", linestyle=":", linewidth=1.2)
        ax.set_title("Dotted lines: the acceptable limits", fontsize="small")
    a, b = axis_names(names)
    ax.set_xlabel(f"{'Geometric mean' if rules.log else 'Mean'} of {a} and {b}", **AS_TEXT)
    ax.set_ylabel(
        f"{a} {'over' if rules.log else 'minus'} {b}{', % of their mean' if fit._model.percent else ''}", **AS_TEXT
    )
    if rules.log:
        ax.set(xscale="log", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter("{x:g}")
            low, high = axis.get_view_interval()
            axis.set_minor_formatter("{x:g}" if high < 12 * low else "")


def axis_names(names: Sequence[str]) -> list[str]:
    """A bare number on an axis would pass for a value."""
    return [f"rater {name}" if name.isdecimal() else shortened(name) for name in names]


def draw_dots(ax: "Axes", x: Floats, y: Floats, frequency: Floats) -> None:
    many = len(x) > _MANY_POINTS
    if (frequency == 1).all():
        ax.plot(x, y, "o", color=INK, alpha=0.2 if many else 0.5, ms=2 if many else 4.5, mew=0, rasterized=many)
    else:
        ax.scatter(x, y, 8 + 150 * frequency / frequency.max(), color=INK, alpha=0.5, linewidths=0, rasterized=many)


def _draw_pairs(ax: "Axes", sizes: Floats, apart: Floats, frequency: Floats) -> None:
    """Sessions x rows. A subject's replicates share a colour and a shape, and a line joins each to their centre."""
    given = np.isfinite(apart)
    if given.sum(axis=0).max() < 2 or given.sum() > _MANY_POINTS:
        draw_dots(ax, sizes[given], apart[given], np.broadcast_to(frequency, given.shape)[given])
        return
    for place, row in enumerate(np.flatnonzero(given.any(axis=0))):
        x, y, colour = sizes[given[:, row], row], apart[given[:, row], row], f"C{place % 10}"
        spokes = (np.column_stack([own, np.full(len(own), own.mean())]).ravel() for own in (x, y))
        ax.plot(*spokes, color=colour, linewidth=0.5, alpha=0.5)
        ax.plot(x, y, _SHAPES[place // 10 % len(_SHAPES)], color=colour, ms=4, mew=0)
