"""How often a candidate gives each label, beside the panel. Kappa can be as good as the panel's while these differ."""

import math
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Bools, ratio
from agreekit._util.text import quote, show
from agreekit.data.ratings import Ratings
from agreekit.inference.intervals import student
from agreekit.inference.sample import Sample
from agreekit.messages.notices import Notice, warning

_MOST_LABELS = 30


class LabelUse(NamedTuple):
    """Shares on the subjects that both rated. On measurements the `label` is "mean", and these are means."""

    candidate: str
    label: str
    judge: float
    panel: float
    difference: float
    lower: float
    upper: float


def label_use(ratings: Ratings, candidate: int, members: Bools, level: float) -> tuple[list[LabelUse], list[Notice]]:
    """The paired t interval. The warning takes Bonferroni's correction for the number of labels."""
    scale, is_own = ratings.scale, np.arange(len(members)) == candidate
    shared = np.all([ratings.store.with_raters(who).sizes > 0 for who in (is_own, members)], axis=0)
    clusters, is_score = ratings.identity.clusters, scale.kind == "measurement" and scale.numbers is not None
    if ratings.store.total(shared) < 2 or (clusters is not None and len(set(clusters[shared])) < 2):
        return [], []
    if not is_score and (scale.kind not in ("nominal", "ordinal") or scale.size > _MOST_LABELS):
        return [], []
    sample, name = Sample.of(ratings.take(shared)), ratings.store.names[candidate]
    store, (row, rater, code) = sample.store, sample.store.entries()
    labels, values = (
        (["mean"], scale.scores("A mean")[None]) if is_score else (scale.labels.tolist(), np.eye(scale.size))
    )
    own, panel = (
        np.array([ratio(np.bincount(row, one[code] * who[rater]), np.bincount(row, who[rater])) for one in values])
        for who in (is_own, members)
    )
    means = [np.average(one, axis=1, weights=store.frequency) for one in (own, panel, own - panel)]
    se = np.sqrt(sample.covariance(own - panel - means[2][:, None]).diagonal())
    se *= 1.0 if sample.clusters else math.sqrt(sample.units / (sample.units - 1))
    reach = student(level, sample.units - 1) * se
    columns = (one.tolist() for one in (*means, means[2] - reach, means[2] + reach))
    rows = [LabelUse(name, show(label), *figures) for label, *figures in zip(labels, *columns, strict=True)]
    tests = len(rows) if len(rows) > 2 else 1
    is_apart = np.abs(means[2]) > student(1 - 0.05 / tests, sample.units - 1) * se + 1e-12
    if not is_apart.any():
        return rows, []
    one = rows[int(np.argmax(np.where(is_apart, means[2], -np.inf)))]
    finding = (
        f"has a mean of {one.judge:.4g} where the panel has {one.panel:.4g}"
        if is_score
        else f"gives {quote(one.label)} {one.judge:.1%} of the time where the panel gives it {one.panel:.1%}"
    )
    sentence = (
        f"{quote(name)} {finding}, which is beyond chance. Do not report its own figure: `corrected_rate()` corrects "
        "it."
    )
    return rows, [warning("label-use-differs", sentence)]
