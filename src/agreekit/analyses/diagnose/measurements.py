"""The diagnostic tables for measurements, all in the ratings' own unit."""

import math
from dataclasses import replace

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio
from agreekit.analyses.diagnose.labels import disputed_subjects
from agreekit.analyses.diagnose.pairs import unpaired
from agreekit.data.ratings import Ratings
from agreekit.data.sums import busiest_raters
from agreekit.inference.intervals import student
from agreekit.measures.bland_altman import BlandAltman
from agreekit.measures.bland_altman.model import FIGURES
from agreekit.measures.bland_altman.result import BlandAltmanResult
from agreekit.measures.run import run
from agreekit.measures.scores import listed
from agreekit.messages.errors import LimitError, NotIdentifiedError
from agreekit.messages.notices import Notice, note
from agreekit.results.report import Table

MOST_COMPARED_RATERS = 10


def offset_table(ratings: Ratings, level: float) -> Table:
    """Each rater's mean difference from the mean of the subject's other raters, with a t interval."""
    header, store = ("rater", "ratings", "compared", "offset", "lower", "upper"), ratings.store
    if store.raters is None:
        return Table(header, [])
    row, rater, deviation = _deviations(ratings)
    sizes, clusters, raters = store.sizes[row], ratings.identity.clusters, len(store.raters)
    apart, weight = ratio(deviation * sizes, sizes - 1), store.frequency[row] * (sizes > 1)
    compared = np.bincount(rater, weight, raters)
    offset = ratio(np.bincount(rater, weight * apart, raters), compared, np.nan)
    residual = apart - np.nan_to_num(offset)[rater]
    if clusters is None:
        units, squares = compared, np.bincount(rater, weight * residual**2, raters)
    else:
        cluster = np.unique(clusters, return_inverse=True)[1][row]
        keys, cell = np.unique(cluster.astype(np.int64) * raters + rater, return_inverse=True)
        units = np.bincount(keys % raters, np.bincount(cell, weight) > 0, raters)
        squares = np.bincount(keys % raters, np.bincount(cell, weight * residual) ** 2, raters)
    given, rows = np.bincount(rater, store.frequency[row], raters), []
    for place in np.argsort(-np.abs(offset), kind="stable"):
        size, centre, margin = float(units[place]), float(offset[place]), math.nan
        if size > 1:
            margin = student(level, size - 1) * math.sqrt(squares[place] * size / (size - 1)) / float(compared[place])
        counts = round(given[place]), round(compared[place])
        rows.append((store.raters[place], *counts, centre, centre - margin, centre + margin))
    return Table(header, rows)


def pair_limits(ratings: Ratings) -> tuple[BlandAltmanResult | None, list[Notice]]:
    """The limits of agreement between the most active raters, and what there is to say about them."""
    if ratings.raters is None:
        return None, []
    if notices := unpaired(ratings.raters, MOST_COMPARED_RATERS):
        ratings = ratings.with_raters(busiest_raters(ratings.store, MOST_COMPARED_RATERS))
    try:
        fit = run(BlandAltman(), replace(ratings, notices=(), rivals=()))
    except (LimitError, NotIdentifiedError) as error:
        return None, [note("no-limits", f"The limits of agreement were left out. {error.notice.sentence}")]
    assert isinstance(fit, BlandAltmanResult)
    for notice in fit._first_notices:
        if notice.code == "proportional-bias":
            # Its remedy is an option that only the analysis itself has.
            advice = "".join(
                f" `bland_altman()` with `{list(one.options)[-1]}` allows for it." for one in notice.remedies[:1]
            )
            notices.append(replace(notice, sentence=notice.sentence + advice, remedies=()))
        elif notice.code == "pairs-apart":
            notices.append(notice)
    return fit, notices


def limits_table(fit: BlandAltmanResult | None) -> Table:
    header = ("first", "second", "shared", *FIGURES)
    if fit is None:
        return Table(header, [])
    estimates, rules = fit.estimate, fit._rules
    # How far from 0 the further limit lies.
    pairs = sorted(rules.spreads, key=lambda pair: -max(abs(estimates[rules.name(end, pair)]) for end in FIGURES[1:3]))
    return Table(
        header,
        [
            (*pair, round(rules.spreads[pair].subjects), *(estimates[rules.name(one, pair)] for one in FIGURES))
            for pair in pairs
        ],
    )


def spread_table(ratings: Ratings, top: int | None) -> Table:
    """The subjects whose measurements have the greatest standard deviation."""
    store = ratings.store
    row, _, deviation = _deviations(ratings)
    spread = np.sqrt(ratio(np.bincount(row, deviation**2, store.rows), store.sizes - 1))
    return disputed_subjects(ratings, spread, "sd", top)


def _deviations(ratings: Ratings) -> tuple[Ints, Ints, Floats]:
    """Each rating's row and rater, and its distance from the mean of its row."""
    store = ratings.store
    row, rater, code = listed(store)
    scores, anchor = ratings.scale.scores("An offset")[code], np.zeros(store.rows)
    # Measured from one of the row's own scores, equal scores differ by exactly 0.
    anchor[row] = scores
    scores = scores - anchor[row]
    return row, rater, scores - ratio(np.bincount(row, scores, store.rows), store.sizes)[row]
