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
from agreekit.measures.bland_altman.plot import axis_names, draw_differences, draw_dots
from agreekit.measures.bland_altman.result import BlandAltmanResult
from agreekit.measures.icc import Icc
from agreekit.measures.result import Result
from agreekit.measures.run import prepare
from agreekit.measures.scores import Slots, require_named_raters
from agreekit.messages.errors import AgreementError
from agreekit.reading.api import as_ratings
from agreekit.results.numbers import confidence
from agreekit.results.pictures import AS_TEXT, axes_or_new, draw_intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_OFFSETS = 30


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
    if not isinstance(data, BlandAltmanResult):
        ratings = _numeric(
            data, options.pop("cluster", None), options.pop("categories", None), options.pop("values", None)
        )
        pair = _pair(ratings, pair)
        data = analysis.bland_altman(ratings.with_raters(np.isin(ratings.store.names, pair)), **options)
    elif options:
        raise AgreementError("The limits are already computed. Give options to bland_altman, or give ratings here.")
    draw_differences(data, _pair(data._given, pair), data.confint(level), ax := axes_or_new(ax))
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
    paired = data._rules.paired if isinstance(data, BlandAltmanResult) else True
    first, second, frequency = _paired_scores(ratings, names, paired)
    if not len(first):
        raise AgreementError(f"{listing(map(quote, names))} measured no subject in the same session.")
    ax = axes_or_new(ax)
    draw_dots(ax, first, second, frequency)
    ends = (*ax.get_xlim(), *ax.get_ylim())
    span = min(ends), max(ends)
    ax.plot(span, span, color="0.5", linewidth=1, zorder=0)
    ax.set(xlim=span, ylim=span, aspect="equal")
    a, b = axis_names(names)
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
    axis = f"Offset from the other raters, with its {confidence(level)} interval"
    draw_intervals(sorted((name, *figures) for name, _, _, *figures in busiest), axis, False, ax)
    if len(busiest) < len(table.rows):
        ax.set_title(f"{len(busiest)} most active of {len(table.rows):,} raters", fontsize="medium")
    ax.set_ylabel("Rater")
    return ax


def _numeric(data: Any, cluster: Any = None, categories: Any = None, values: Any = None) -> Ratings:
    data = data.overall if isinstance(data, Diagnosis) else data
    ratings = as_ratings(data._given if isinstance(data, Result) else data, cluster)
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


def _paired_scores(ratings: Ratings, names: Sequence[str], paired: bool) -> tuple[Floats, Floats, Floats]:
    """Both raters' scores and their frequency: for each session if they are `paired`, or else each subject's means."""
    ratings = ratings.with_raters(np.isin(ratings.store.names, names))
    store, scores = Slots.of(ratings).ratings.store, ratings.scale.scores("This plot")
    grid = np.append(scores, np.nan)[store.grid()].reshape(2, -1, store.rows)
    if not paired:
        grid = ratio(np.nansum(grid, axis=1), np.isfinite(grid).sum(axis=1), np.nan)[:, None]
    first, second = (grid[ratings.store.names.index(name)] for name in names)
    both = np.isfinite(first + second)
    return first[both], second[both], np.broadcast_to(store.frequency, both.shape)[both]
