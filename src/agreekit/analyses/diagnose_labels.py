"""The tables on categories, their confusions, and disputed subjects."""

from collections import Counter

import numpy as np

from agreekit.analyses.headline import Headline, worst_first
from agreekit.arrays import Floats, Ints, ratio
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix, tally
from agreekit.estimators import ESTIMATORS
from agreekit.estimators.base import subject_disagreement
from agreekit.findings import Table
from agreekit.kernels.losses import Nominal
from agreekit.text import listing, quote, show

CATEGORY_COLUMNS = ("category", "ratings", "kappa", "lower", "upper", "confused_with", "share_of_disagreements")
CONFUSION_COLUMNS = ("first", "second", "meetings", "by_chance", "ratio")
MOST_CATEGORIES = 100
_PRIOR_MEETINGS = 5
_MOST_NAMED_RATERS = 12


def category_tables(headline: Headline) -> tuple[Table, Table]:
    """One row per category, and one per pair of categories that met on a subject."""
    ratings = headline.setting.ratings
    if headline.setting.measurements:
        return Table(CATEGORY_COLUMNS, []), Table(CONFUSION_COLUMNS, [])
    store = ratings.store
    totals = tally(store, store.frequency, by_rater=False)[0]
    codes = np.sort(np.argsort(-totals, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(totals))])
    labels = [show(label) for label in ratings.scale.labels[codes]]
    # Krippendorff's coincidences: each rating meets the subject's other ratings with a total weight of one.
    counts = count_matrix(store)
    weighted = counts[:, codes].T.multiply(store.frequency * (store.sizes > 1) / np.maximum(store.sizes - 1, 1)).tocsr()
    meetings = (weighted @ counts[:, codes]).toarray()
    disagreements = weighted @ store.sizes - meetings.diagonal()
    np.fill_diagonal(meetings, 0)
    pairable = tally(store, store.frequency * (store.sizes > 1), by_rater=False)[0]
    by_chance = np.outer(pairable[codes], pairable[codes]) / (pairable.sum() - 1) * (1 - np.eye(len(codes)))
    # Shrunk towards the overall ratio, so that two rare categories that met once do not lead.
    prior = _PRIOR_MEETINGS * ratio(meetings.sum(), by_chance.sum())
    confusion = (meetings + prior) / (by_chance + _PRIOR_MEETINGS) * (meetings > 0)

    rows = []
    for place, code in enumerate(codes):
        rest = store.recoded((np.arange(store.categories) != code).astype(int), 2)
        _, *kappa = headline.of_part(rest, ratings.identity.clusters, Nominal(2), ESTIMATORS[headline.fit.estimator]())
        other = int(confusion[place].argmax())
        partner = (
            (labels[other], meetings[place, other] / disagreements[place]) if meetings[place].any() else (None, None)
        )
        rows.append((labels[place], round(totals[code]), *kappa, *partner))
    order = worst_first(np.array([row[2] for row in rows]), totals[codes], headline.value)
    pairs = sorted(zip(*np.nonzero(np.triu(meetings)), strict=True), key=lambda pair: -confusion[pair])
    confusions = [
        (labels[a], labels[b], meetings[a, b], by_chance[a, b], meetings[a, b] / by_chance[a, b]) for a, b in pairs
    ]
    used = int(np.count_nonzero(totals))
    return Table(CATEGORY_COLUMNS, [rows[place] for place in order], total=used), Table(CONFUSION_COLUMNS, confusions)


def subject_table(headline: Headline, top: int | None) -> Table:
    """The subjects with the greatest mean loss between their ratings; among equals, those with more ratings."""
    ratings = headline.setting.ratings
    disagreement = subject_disagreement(ratings.store, headline.setting.kernel.loss).round(12)
    return disputed_subjects(ratings, disagreement, "disagreement", top)


def disputed_subjects(ratings: Ratings, disagreement: Floats, column: str, top: int | None) -> Table:
    store, header = ratings.store, ("subject", "ratings", column, "given")
    if not ratings.identity.names_rows:
        return Table(header, [])
    disputed = int(np.count_nonzero(disagreement))
    order = np.lexsort((-store.sizes, -disagreement))[:disputed][:top]
    names = subject_names(ratings.identity, order)
    chosen = np.zeros(store.rows, dtype=bool)
    chosen[order] = True
    given = (
        dict(zip(np.sort(order), _ratings_in_words(store.take(chosen), ratings.scale.labels), strict=True))
        if names
        else {}
    )
    return Table(
        header,
        [(name, int(store.sizes[row]), disagreement[row], given[row]) for name, row in zip(names, order, strict=True)],
        total=disputed,
    )


def subject_names(identity: Subjects, rows: Ints) -> list[str]:
    if identity.ids is not None:
        return [show(name) for name in identity.ids[rows]]
    return [f"#{place + 1}" for place in np.flatnonzero(np.asarray(identity.kept))[rows]]


def _ratings_in_words(store: Store, labels: np.ndarray) -> list[str]:
    if store.raters is not None and len(store.raters) <= _MOST_NAMED_RATERS:
        return [
            "; ".join(
                f"{name}: {show(labels[code])}"
                for name, code in zip(store.raters, codes, strict=True)
                if code < store.categories
            )
            for codes in store.grid().T
        ]
    counts = count_matrix(store).tolil()
    tallies = (
        Counter(dict(zip(codes, times, strict=True))) for codes, times in zip(counts.rows, counts.data, strict=True)
    )
    return [listing(f"{times:.0f} x {quote(labels[code])}" for code, times in found.most_common()) for found in tallies]
