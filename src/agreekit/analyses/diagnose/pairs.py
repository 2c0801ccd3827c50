"""The table on pairs of raters: Cohen's kappa for many pairs at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Array, Floats, Ints, binned, distinct_columns, ratio, spans
from agreekit.analyses.diagnose.headline import Headline, points_by_group, worst_first
from agreekit.data.store import Store
from agreekit.data.sums import busiest_raters
from agreekit.inference.delta import chance_corrected_each
from agreekit.inference.intervals import Point, interval_by_rule
from agreekit.kernels.base import Loss
from agreekit.kernels.losses import Quadratic
from agreekit.measures.coefficients import suited_to
from agreekit.messages.notices import Notice, note
from agreekit.results.report import Table, cut_short

MOST_PAIRED_RATERS = 45
_HEADER = ("first", "second", "shared", "exact_agreement", "weighted_agreement", "kappa", "lower", "upper")


def pair_table(headline: Headline) -> Table:
    """Cohen's kappa on the subjects that each pair shares, among the most active raters."""
    setting, store = headline.setting, headline.setting.ratings.store
    is_weighted = setting.weight not in ("nominal", "hubert") and not setting.measurements
    shown = [column for column in _HEADER if is_weighted or column != "weighted_agreement"]
    if store.raters is None:
        return Table(tuple(shown), [])
    active = store.with_raters(busiest_raters(store, MOST_PAIRED_RATERS))
    rated = active.sizes > 1
    if not rated.any():
        return Table(tuple(shown), [])
    active, clusters = active.take(rated), headline.fit._evidence.sample.cluster_codes
    loss, rows = suited_to(active, setting.kernel.loss, measurements=False).loss, []
    for raters, tables in _cross_tables(active, None if clusters is None else clusters[rated]):
        losses, own, other = loss.of(tables.codes), tables.against(loss, 0), tables.against(loss, 1)
        squares = np.full(len(own), np.nan) if setting.measurements else tables.against(loss.squared(), 0)
        moments = np.array([tables.mean(own), tables.mean(squares)])
        points = cohens_kappas(tables.pair, tables.times, tables.cluster, losses, own + other, moments, loss.resolution)
        exact, agreement = tables.mean(tables.codes[0] == tables.codes[1]), 1 - tables.mean(losses)
        for (first, second), shared, point, *agreements in zip(
            raters.T.tolist(), tables.subjects.tolist(), points, exact.tolist(), agreement.tolist(), strict=True
        ):
            if shared > 1:
                interval = interval_by_rule(setting.default_interval, point, headline.level)
                shares = (math.nan, math.nan) if setting.measurements else agreements
                rows.append(
                    (active.names[first], active.names[second], round(shared), *shares, point.estimate, *interval)
                )
    order = worst_first(np.array([row[5] for row in rows]), np.array([row[2] for row in rows]), float(headline.fit))
    return Table(_HEADER, [rows[place] for place in order]).select(shown)


def unpaired(raters: tuple[str, ...] | None, most: int) -> list[Notice]:
    if raters is None or len(raters) <= most:
        return []
    sentence = f"Pairs are listed only among the {most} raters with the most ratings, of {len(raters):,} raters in all."
    return [note(cut_short("pairs"), sentence)]


def lights_kappa(pairs: Table, raters: tuple[str, ...] | None) -> float:
    """The mean of the pairs' kappas (Light, 1971), or NaN unless the table has every pair of three or more raters."""
    size = len(raters or ())
    if size < 3 or "kappa" not in pairs.columns or len(pairs.rows) < math.comb(size, 2):
        return math.nan
    return float(np.mean([pair["kappa"] for pair in pairs.records()]))


@dataclass(frozen=True)
class _CrossTables:
    """The cells in use of several pairs' cross tables, split by cluster where there are clusters."""

    pair: Ints
    codes: Ints
    cluster: Ints | None
    times: Floats
    # For each pair.
    subjects: Floats

    def mean(self, values: Array) -> Floats:
        return ratio(np.bincount(self.pair, self.times * values, len(self.subjects)), self.subjects)

    def against(self, loss: Loss, side: int) -> Floats:
        """The mean loss between one rater's rating in each cell and all ratings of the pair's other rater."""
        own, other = self.codes[side], self.codes[1 - side]
        if isinstance(loss, Quadratic):
            # Around a score that the pair gave, so that a pair far from the other raters keeps its precision.
            centres = np.zeros(len(self.subjects))
            centres[self.pair] = loss.scores[other]
            mine, theirs = loss.scores[own] - centres[self.pair], loss.scores[other] - centres[self.pair]
            means = self.mean(theirs)[self.pair]
            return np.asarray((mine - means) ** 2 + self.mean((theirs - means) ** 2)[self.pair])
        shape = len(self.subjects), loss.categories
        totals = np.bincount(self.pair * shape[1] + other, self.times, math.prod(shape)).reshape(shape)
        return np.asarray(loss.apply(ratio(totals, self.subjects[:, None]))[self.pair, own])


def _cross_tables(store: Store, clusters: Ints | None) -> Iterator[tuple[Ints, _CrossTables]]:
    """For some pairs at a time, their raters (2, pairs) and their cross tables."""
    grid, pairs = store.grid(), np.array(np.triu_indices(len(store.names), 1))
    for span in spans(pairs.shape[1], max(store.rows, store.categories), 1 << 18):
        codes = grid[pairs[:, span]]
        both = codes.max(axis=0) < store.categories
        places = np.flatnonzero(both)
        if not len(places):
            continue
        pair = np.repeat(np.arange(len(both), dtype=np.int32), np.count_nonzero(both, axis=1))
        row, codes = places - pair * np.int64(store.rows), codes.reshape(2, -1).take(places, axis=1)
        keys = np.vstack([pair, codes, *([] if clusters is None else [clusters[row]])])
        example, cell = distinct_columns(keys)
        pair, times = pair[example].astype(np.intp), np.bincount(cell, store.frequency[row]).astype(float)
        subjects = np.bincount(pair, times, len(both)).astype(float)
        cluster = None if clusters is None else clusters[row[example]]
        yield pairs[:, span], _CrossTables(pair, codes[:, example], cluster, times, subjects)


def cohens_kappas(
    group: Ints, copies: Floats, cluster: Ints | None, losses: Floats, chance: Floats, moments: Floats, least: float
) -> list[Point]:
    """Cohen's kappa between two sides, with what its interval needs, in many groups at once.

    The first five arrays have an entry for so many `copies` of a subject in a group. `losses` is the loss between its
    two sides, and `chance` the sum of each side's mean loss against the other's margin. Its influence on D is
    losses - D, and on E it is chance - 2 E. `moments` (2, groups) has E and the mean squared loss by chance. Kappa is
    NaN unless E is above `least`.
    """
    subjects, (expected, squares) = binned(group, copies, moments.shape[1]), moments
    observed = ratio(binned(group, copies * losses, len(subjects)), subjects)
    kappas, on_observed, on_expected = chance_corrected_each(observed, expected, least)
    influence = on_observed[group] * (losses - observed[group]) + on_expected[group] * (chance - 2 * expected[group])
    return points_by_group(kappas, expected, squares, group, influence / subjects[group], copies, cluster)
