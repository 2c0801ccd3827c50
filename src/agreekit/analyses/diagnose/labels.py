"""The tables on categories, their confusions, and disputed subjects."""

from typing import TYPE_CHECKING

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit._util.progress import one_by_one
from agreekit.analyses.diagnose.headline import Headline, worst_first
from agreekit.analyses.per_label import labels_held
from agreekit.analyses.subjects import ratings_in_words, subject_ids
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix, tally
from agreekit.estimators import ESTIMATORS
from agreekit.estimators.base import subject_disagreement
from agreekit.kernels.losses import Nominal
from agreekit.results.report import Table, own_labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CATEGORY_COLUMNS = ("category", "ratings", "kappa", "lower", "upper", "confused_with", "share_of_disagreements")
CONFUSION_COLUMNS = ("first", "second", "meetings", "by_chance", "ratio")
MOST_CATEGORIES = 100
_PRIOR_MEETINGS = 5


def category_tables(headline: Headline) -> tuple[Table, Table]:
    """One row per category, and one per pair of categories that met on a subject."""
    ratings = headline.setting.ratings
    if headline.setting.measurements:
        return Table(CATEGORY_COLUMNS, []), Table(CONFUSION_COLUMNS, [])
    store = ratings.store
    names, members = labels_held(headline.setting)
    totals = tally(store, store.frequency, by_rater=False)[0] @ members
    codes = np.sort(np.argsort(-totals, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(totals))])
    labels, held = own_labels(names[code] for code in codes), members[:, codes]
    meetings, disagreements, by_chance = _meetings(store.compacted()[0], held)
    # Shrunk towards the overall ratio, so that two rare categories that met once do not lead.
    prior = _PRIOR_MEETINGS * ratio(meetings.sum(), by_chance.sum())
    confusion = (meetings + prior) / (by_chance + _PRIOR_MEETINGS) * (meetings > 0)

    rows = []
    with one_by_one("Categories", codes) as each:
        for place, code in enumerate(each):
            rest = store.recoded((held[:, [place]].toarray()[:, 0] == 0).astype(int), 2)
            _, *kappa = headline.of_part(
                rest, ratings.identity.clusters, Nominal(2), ESTIMATORS[headline.fit.estimator]()
            )
            other = int(confusion[place].argmax())
            partner = (
                (labels[other], meetings[place, other] / disagreements[place])
                if meetings[place].any()
                else (None, None)
            )
            rows.append((labels[place], round(totals[code]), *kappa, *partner))
    order = worst_first(np.array([row[2] for row in rows]), totals[codes], float(headline.fit))
    pairs = sorted(zip(*np.nonzero(np.triu(meetings)), strict=True), key=lambda pair: -confusion[pair])
    confusions = [
        (labels[a], labels[b], meetings[a, b], by_chance[a, b], meetings[a, b] / by_chance[a, b]) for a, b in pairs
    ]
    used = int(np.count_nonzero(totals))
    return Table(CATEGORY_COLUMNS, [rows[place] for place in order], total=used), Table(CONFUSION_COLUMNS, confusions)


def _meetings(store: Store, held: "csr_array") -> tuple[Floats, Floats, Floats]:
    """How often one label was given in the place of another, or of anything else, and how often chance would do so.

    These are Krippendorff's coincidences: each rating meets the subject's other ratings with a total weight of one.
    """
    counts, pairable = count_matrix(store), store.frequency * (store.sizes > 1)
    pairs = (counts.T.multiply(pairable / np.maximum(store.sizes - 1, 1)).tocsr() @ counts).tocoo()
    difference = held[pairs.row] - held[pairs.col]
    only_first = difference.maximum(0).T.multiply(pairs.data).tocsr()
    totals = tally(store, pairable, by_rater=False)[0]
    together = (held.T.multiply(totals) @ held).toarray()
    without = together.diagonal()[:, None] - together
    meetings = (only_first @ (-difference).maximum(0)).toarray()
    return meetings, only_first.sum(axis=1), without * without.T / (totals.sum() - 1)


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
    names, given = subject_ids(ratings.identity, order), ratings_in_words(ratings, order)
    rows = list(zip(names, store.sizes[order].tolist(), disagreement[order], given, strict=True))
    return Table(header, rows, total=disputed).locating(ratings.text_rows)
