"""The table on raters: each one's kappa against the others, and how the overall kappa changes without them."""

from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import show
from agreekit.analyses.diagnose.headline import Headline, worst_first
from agreekit.analyses.diagnose.pairs import cohens_kappas
from agreekit.analyses.per_label import labels_held
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.estimators.against_others import against_others
from agreekit.estimators.ipw import IPW
from agreekit.estimators.pooled import FleissCuzick
from agreekit.inference.intervals import interval_by_rule
from agreekit.kernels.weights import reads_scores
from agreekit.measures.coefficients import KappaModel
from agreekit.results.report import Table

MOST_SHARES = 30


def rater_table(headline: Headline) -> Table:
    setting = headline.setting
    store, scale, loss = setting.ratings.store, setting.ratings.scale, setting.kernel.loss
    if store.raters is None:
        return Table(("rater", "ratings", "compared", "kappa", "lower", "upper", "change_without"), [])
    clusters = headline.fit._evidence.sample.cluster_codes
    store = store.compacted()[0] if clusters is None else store
    found, totals = against_others(store, loss), tally(store, store.frequency, by_rater=True)
    squares = np.full(len(totals), np.nan) if setting.measurements else found.expected_under(loss.squared())
    copies, cluster = store.frequency[found.row], None if clusters is None else clusters[found.row]
    moments = np.array([found.expected, squares])
    points = cohens_kappas(found.rater, copies, cluster, found.losses, found.chance_terms, moments, loss.resolution)
    kappas = np.array([point.estimate for point in points])
    lower, upper = np.array([interval_by_rule(setting.default_interval, point, headline.level) for point in points]).T
    columns: dict[str, Any] = {
        "rater": np.array(store.raters, dtype=object),
        "ratings": totals.sum(axis=1).round().astype(int),
        "compared": found.subjects.round().astype(int),
        "kappa": kappas,
        "lower": lower,
        "upper": upper,
        "change_without": _without_each_rater(headline, store) - float(headline.fit),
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
    order = worst_first(kappas, found.subjects, float(headline.fit))
    return Table(tuple(columns), list(zip(*(column[order].tolist() for column in columns.values()), strict=True)))


def _without_each_rater(headline: Headline, store: Store) -> Floats:
    """The overall kappa with each rater left out in turn. Of two raters, neither can be left out."""
    if len(store.names) == 2:
        return np.full(2, np.nan)
    name, setting = headline.fit.headline, headline.setting
    model = KappaModel(IPW() if name == "Conger" else FleissCuzick(), setting.kernel.loss, setting.measurements)
    found = model.without_each_rater((store,))
    assert found is not None
    return found[name]
