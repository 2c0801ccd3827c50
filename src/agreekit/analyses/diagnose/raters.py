"""The table on raters."""

from typing import Any

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio
from agreekit._util.text import show
from agreekit.analyses.diagnose.headline import Headline, points_by_group, worst_first
from agreekit.analyses.per_label import labels_held
from agreekit.data import sets
from agreekit.data.combinatorics import subsets
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.estimators.against_others import AgainstOthers, against_others
from agreekit.inference.delta import chance_corrected_each
from agreekit.inference.intervals import Point, interval_by_rule
from agreekit.kernels.base import Loss
from agreekit.kernels.weights import reads_scores
from agreekit.results.report import Table

MOST_SHARES = 30


def rater_table(headline: Headline) -> Table:
    setting = headline.setting
    store, scale, loss = setting.ratings.store, setting.ratings.scale, setting.kernel.loss
    if store.raters is None:
        return Table(("rater", "ratings", "compared", "kappa", "lower", "upper", "change_without"), [])
    clusters = headline.fit.evidence.sample.cluster_codes
    store = store.compacted()[0] if clusters is None else store
    found, totals = against_others(store, loss), tally(store, store.frequency, by_rater=True)
    points = _points(found, store, loss, clusters, setting.measurements)
    kappas = np.array([point.estimate for point in points])
    lower, upper = np.array([interval_by_rule(setting.default_interval, point, headline.level) for point in points]).T
    without = (
        _conger_without(store, loss, found, totals)
        if headline.name == "Conger"
        else _fleiss_without(store, loss, found, totals)
    )
    columns: dict[str, Any] = {
        "rater": np.array(store.raters, dtype=object),
        "ratings": totals.sum(axis=1).round().astype(int),
        "compared": found.subjects.round().astype(int),
        "kappa": kappas,
        "lower": lower,
        "upper": upper,
        "change_without": without - headline.value,
    }
    if reads_scores(setting.weight):
        columns["offset"] = np.where(
            found.subjects > 0, (found.own_shares - found.other_shares) @ scale.scores("An offset"), np.nan
        )
    if not setting.measurements:
        labels, members = labels_held(setting)
        uses = totals @ members
        for code in np.sort(np.argsort(-uses.sum(axis=0), kind="stable")[:MOST_SHARES]):
            columns[f"share {show(labels[code])}"] = uses[:, code] / totals.sum(axis=1)
    order = worst_first(kappas, found.subjects, headline.value)
    return Table(tuple(columns), list(zip(*(column[order].tolist() for column in columns.values()), strict=True)))


def _points(found: AgainstOthers, store: Store, loss: Loss, clusters: Ints | None, measurements: bool) -> list[Point]:
    raters = len(found.subjects)
    kappas, on_observed, on_expected = chance_corrected_each(found.observed, found.expected)
    of_observed, of_expected = found.influences()
    errors = (on_observed[found.rater] * of_observed + on_expected[found.rater] * of_expected) / found.subjects[
        found.rater
    ]
    squares = np.full(raters, np.nan) if measurements else found.expected_under(loss.squared())
    cluster = None if clusters is None else clusters[found.row]
    return points_by_group(kappas, found.expected, squares, found.rater, errors, store.frequency[found.row], cluster)


def _conger_without(store: Store, loss: Loss, found: AgainstOthers, totals: Floats) -> Floats:
    """The ipw estimate without each rater: its sums over pairs, less that rater's pairs."""
    raters = len(totals)
    if raters == 2:
        return np.full(2, np.nan)
    observed = found.observed * (raters - 1)
    if not store.complete:
        shared = sets.shared_subjects(store, 2)
        pair_means = sets.sum_by_set(store, 2, loss.of) / shared
        observed = np.bincount(subsets(raters, 2).ravel(), np.tile(pair_means, 2)).astype(float)
    margins = totals / totals.sum(axis=1, keepdims=True)
    expected = np.einsum("rc,rc->r", margins, loss.apply(margins.sum(axis=0) - margins))
    return chance_corrected_each(observed.mean() / 2 - observed / raters, expected.mean() / 2 - expected / raters)[0]


def _fleiss_without(store: Store, loss: Loss, found: AgainstOthers, totals: Floats) -> Floats:
    """The fleiss_cuzick estimate without each rater: each of their subjects loses a rating, and one unit of weight."""
    sizes, frequency = store.sizes[found.row], store.frequency[found.row]
    pair_sums = np.bincount(found.row, found.losses * (sizes - 1), store.rows)
    before = pair_sums / store.sizes
    change = (pair_sums[found.row] / (sizes - 1) - 2 * found.losses) - before[found.row]
    observed = store.frequency @ before + np.bincount(found.rater, frequency * change, len(totals))
    weight = store.frequency @ (store.sizes - 1) - found.subjects
    pooled = totals.sum(axis=0) - totals
    pooled /= pooled.sum(axis=1, keepdims=True)
    return chance_corrected_each(ratio(observed, weight, np.nan), np.einsum("rc,rc->r", pooled, loss.apply(pooled)))[0]
