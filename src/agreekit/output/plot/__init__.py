"""Plots. Each draws on the Matplotlib axes given, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import show
from agreekit.analyses.diagnose import Diagnosis, diagnose
from agreekit.analyses.table import AgreementTable, layout, table
from agreekit.data.sums import busiest_raters
from agreekit.inference.intervals import holds_for
from agreekit.measures.kappa import kappa
from agreekit.measures.result import Result, axis_title
from agreekit.messages.errors import AgreementError, LimitError, NotIdentifiedError
from agreekit.output.plot.measurements import bland_altman, rater_offsets, scatter
from agreekit.reading.api import as_ratings
from agreekit.results.numbers import confidence
from agreekit.results.pictures import INK, axes_or_new, draw_intervals, label_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "agreement_by_g",
    "bland_altman",
    "coefficients",
    "confusion",
    "fits_by_g",
    "forest",
    "rater_offsets",
    "rater_pairs",
    "scatter",
    "who_rated_what",
]

_MOST_IN_HEAT_MAP = 20
_MOST_ANNOTATED = 10
_LARGEST_G = 6
_DESIGN_RATERS, _DESIGN_BINS = 60, 300


def coefficients(fits: Result | Mapping[str, Result], *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
    """Each coefficient of one or several fits, with its interval.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> ak.plot.coefficients(ak.kappa(ak.read(ak.EXAMPLE))).figure.savefig("plot.png")
    """
    rows = [
        (" ".join(filter(None, [show(title), name])), fit.estimate[name], *fit.confint(level)[name])
        for title, fit in ({"": fits} if isinstance(fits, Result) else fits).items()
        for name in fit.coefficients
    ]
    draw_intervals(rows, axis_title(level), True, ax := axes_or_new(ax))
    return ax


def forest(data: Any, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """Each row of an agreement table, with its interval. `data` is a table, or a study with `table`'s options.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> ak.plot.forest(ak.read_study(ak.EXAMPLE)).figure.savefig("plot.png")
    """
    if isinstance(data, AgreementTable) and options:
        raise AgreementError("A table is already computed. Give options to table, or give a study here.")
    layout.forest(data if isinstance(data, AgreementTable) else table(data, **options)).draw(ax := axes_or_new(ax))
    return ax


def fits_by_g(data: Any, **options: Any) -> list[Result]:
    """Kappa for g = 2, 3, ... with one estimator, as far as the design and the limits allow.

    Returns:
        A `Result` for each g, to pass to `agreement_by_g`.

    Example:
        >>> import agreekit as ak
        >>> [fit.g for fit in ak.plot.fits_by_g(ak.read(ak.EXAMPLE))]
        [2, 3, 4, 5]
    """
    ratings = as_ratings(data, options.pop("cluster", None))
    weight = options.pop("weight", None)
    fits = [kappa(ratings, weight="nominal" if isinstance(weight, str) and weight == "hubert" else weight, **options)]
    if options.get("estimator", "auto") == "auto":
        options["estimator"] = fits[0].estimator
    for g in range(3, min(_LARGEST_G, ratings.store.full_size) + 1):
        try:
            fits.append(kappa(ratings, weight=weight, g=g, **options))
        except (LimitError, NotIdentifiedError):
            break
    return fits


def agreement_by_g(data: Any, *, level: float = 0.95, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """Kappa against the number of raters compared at a time. `data` is a list of results, or ratings with `options`.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> ak.plot.agreement_by_g(ak.read(ak.EXAMPLE)).figure.savefig("plot.png")
    """
    are_fits = isinstance(data, list) and bool(data) and isinstance(data[0], Result)
    fits, ax = data if are_fits else fits_by_g(data, **options), axes_or_new(ax)
    name = next(name for name in fits[0].coefficients if all(name in fit.coefficients for fit in fits))
    sizes = [fit.g for fit in fits]
    ax.vlines(sizes, *zip(*(fit.confint(level)[name] for fit in fits), strict=True), color=INK, linewidth=2)
    ax.plot(sizes, [fit.estimate[name] for fit in fits], "o:", color=INK)
    ax.set(xticks=sizes, ylim=(min(0, ax.get_ylim()[0]), 1), xlabel="Raters compared at a time (g)", ylabel=name)
    ax.set_title(f"{confidence(level)} intervals, {holds_for()}", fontsize="small")
    ax.grid(axis="y", color="0.9")
    return ax


def rater_pairs(data: Any, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """A heat map of kappa for each pair of the most active raters. `data` is a diagnosis, or ratings with `options`.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> ak.plot.rater_pairs(ak.read(ak.EXAMPLE)).figure.savefig("plot.png")
    """
    diagnosis = _diagnosis(data, options, "pairs")
    if "kappa" not in diagnosis.pairs.columns:
        raise AgreementError("Measurements have limits of agreement for each pair. Use ak.plot.bland_altman.")
    busiest = diagnosis.raters.sort("ratings", "rater", descending=[True, False])["rater"]
    names = sorted(busiest.head(_MOST_IN_HEAT_MAP))
    matrix = _symmetric(diagnosis.pairs.select("first", "second", "kappa").rows(), names)
    ax = axes_or_new(ax)
    if len(names) < len(busiest):
        ax.set_title(f"{len(names)} most active of {len(busiest):,} raters", fontsize="medium")
    return _heat_map(ax, matrix, names, "Kappa", cmap="RdBu", vmin=-1, vmax=1)


def confusion(data: Any, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """A heat map of how often two categories meet on a subject, relative to chance.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> ak.plot.confusion(ak.read(ak.EXAMPLE)).figure.savefig("plot.png")
    """
    diagnosis = _diagnosis(data, options, "confusions")
    commonest = map(show, diagnosis.categories.sort("ratings", descending=True)["category"][:_MOST_IN_HEAT_MAP])
    # The members of sets are on no scale, and stay in order of use.
    scale = {show(label): at for at, label in enumerate(diagnosis.overall._evidence.sample.ratings.scale.labels)}
    names = sorted(commonest, key=lambda name: scale.get(name, 0))
    matrix = np.nan_to_num(_symmetric(diagnosis.confusions.select("first", "second", "ratio").rows(), names))
    np.fill_diagonal(matrix, np.nan)
    ax, total = axes_or_new(ax), diagnosis._parts["categories"].total or 0
    if len(names) < total:
        ax.set_title(f"{len(names)} commonest of {total:,} categories", fontsize="medium")
    return _heat_map(
        ax,
        matrix,
        names,
        "Confusions, relative to chance",
        cmap="Oranges",
        vmin=0,
        vmax=max(1, np.nanmax(matrix)),
    )


def who_rated_what(data: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Which subjects the most active raters rated. Many subjects are put in bins, shaded by the share rated.

    Returns:
        The axes that were drawn on.

    Example:
        >>> import agreekit as ak
        >>> ak.plot.who_rated_what(ak.read(ak.EXAMPLE)).figure.savefig("plot.png")
    """
    whole = as_ratings(data).store
    if whole.raters is None:
        raise AgreementError("Counts do not say who rated what.")
    store, ax = whole.with_raters(busiest_raters(whole, _DESIGN_RATERS)), axes_or_new(ax)
    row, rater, _ = store.entries()
    bins = min(store.rows, _DESIGN_BINS)
    bin_of = np.arange(store.rows) * bins // store.rows
    rated = np.bincount(rater * bins + bin_of[row], minlength=len(store.names) * bins).reshape(-1, bins)
    extent = (0.5, store.rows + 0.5, len(rated) - 0.5, -0.5)
    ax.imshow(
        rated / np.bincount(bin_of),
        cmap="Blues",
        vmin=0,
        vmax=1.25,
        aspect="auto",
        interpolation="nearest",
        extent=extent,
    )
    named = len(rated) <= _MOST_IN_HEAT_MAP
    label_ticks(ax.yaxis, store.names if named else [])
    ax.set(xlabel="Subjects", ylabel="" if named else f"{len(rated)} most active of {len(whole.raters):,} raters")
    return ax


def _diagnosis(data: Any, options: dict[str, Any], table: str) -> Diagnosis:
    if isinstance(data, Diagnosis) and options:
        raise AgreementError("A diagnosis is already computed. Give options to diagnose, or give ratings here.")
    diagnosis = data if isinstance(data, Diagnosis) else diagnose(data, **options)
    if not len(diagnosis.table(table)):
        raise AgreementError(f"These ratings have no {table} to plot.")
    return diagnosis


def _symmetric(entries: Sequence[tuple[Any, ...]], names: list[str]) -> Floats:
    places, matrix = {name: place for place, name in enumerate(names)}, np.full((len(names),) * 2, np.nan)
    for first, second, value in entries:
        if (first := show(first)) in places and (second := show(second)) in places:
            matrix[places[first], places[second]] = matrix[places[second], places[first]] = value
    return matrix


def _heat_map(ax: "Axes", matrix: Floats, names: list[str], legend: str, **colours: Any) -> "Axes":
    image = ax.imshow(matrix, **colours)
    ax.set_facecolor("0.8")
    ax.figure.colorbar(image, ax=ax, label=legend, shrink=0.8)
    few = len(names) <= _MOST_ANNOTATED
    label_ticks(ax.yaxis, names, fontsize=None if few else "x-small")
    label_ticks(ax.xaxis, names, fontsize=None if few else "x-small", rotation=45, ha="right", rotation_mode="anchor")
    for row, column in np.argwhere(np.isfinite(matrix)) if few else ():
        dark = sum(image.to_rgba(np.array([matrix[row, column]]))[0][:3]) < 1.55
        ax.text(
            column,
            row,
            f"{matrix[row, column]:.2f}",
            ha="center",
            va="center",
            fontsize="small" if len(names) < 8 else "xx-small",
            color="white" if dark else "black",
        )
    return ax
