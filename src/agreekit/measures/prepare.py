"""The checks that every analysis makes of its ratings."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from agreekit._util.text import listing, quote
from agreekit.data.labels import loose_key
from agreekit.data.marks import DRAWN
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.sums import tally
from agreekit.estimators.advice import Task
from agreekit.estimators.base import Estimator
from agreekit.estimators.missingness import Gaps, check_gaps
from agreekit.estimators.overlap import linked_groups
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Loss
from agreekit.kernels.losses import Nominal, Quadratic
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.lists import members


def checked_ratings(
    ratings: Ratings,
    categories: Iterable[Any] | None,
    values: Values | None,
    takes_unsorted: bool = False,
    takes_one_rater: bool = False,
) -> Ratings:
    """Ratings on the declared scale, from two or more raters who each gave a rating."""
    if not (takes_unsorted and categories is None and values is None and ratings.scale.kind == "measurement"):
        ratings = ratings.with_sorted_scale().on_scale(categories, values)
    if ratings.raters is not None:
        active = reduce(np.logical_or, [store.active_raters() for store in ratings.stores])
        if not active.all():
            idle = listing(quote(name) for name, rated in zip(ratings.raters, active, strict=True) if not rated)
            ratings = ratings.with_raters(active).noting([note("idle-raters", f"Left out {idle}, who gave no rating.")])
    if ratings.raters is not None and len(ratings.raters) < 2 and not takes_one_rater:
        finding = f"Agreement needs two or more raters, but the only one is {quote(ratings.raters[0])}."
        raise AgreementError(
            " ".join([finding, *(notice.sentence for notice in ratings.notices)]),
            *(remedy for notice in ratings.notices for remedy in notice.remedies),
            code="one-rater",
        )
    return ratings.noting(found for found in _raters_with_their_own_labels(ratings) if found not in ratings.notices)


def one_raters_sessions(ratings: Ratings) -> Ratings:
    """With one rater, the sessions take the place of the raters."""
    if ratings.sessions is None or len(ratings.raters or ()) != 1:
        return ratings
    sentence = "There is one rater, so this is the agreement between that rater's sessions."
    return ratings.within_raters().noting([note("one-rater-sessions", sentence)])


def _raters_with_their_own_labels(ratings: Ratings) -> list[Notice]:
    """Two raters who write yes/no and Y/N never agree, but that is not what the user wants to measure."""
    if (
        ratings.raters is None
        or len(ratings.raters) > 20
        or ratings.scale.declared
        or ratings.scale.numbers is not None
        or ratings.features
        or ratings.scale.kind in (*DRAWN, "objects")
    ):
        return []
    used = tally(ratings.store, ratings.store.frequency, by_rater=True) > 0
    if ratings.scale.kind == "sets":
        # Large sets are seldom the same twice, however alike their labels are spelled.
        own = [frozenset[Any]().union(*map(members, ratings.scale.labels[row])) for row in used]
        if not (every := frozenset[Any]().union(*own)):
            return []
        used = np.array([[label in labels for label in every] for labels in own], dtype=bool)
    # Raters are in one group if a chain of shared labels links them. The largest group is taken for the norm.
    label, rater = used.T.nonzero()
    group = linked_groups(label, rater, len(used))
    sizes = np.bincount(group)
    is_apart = (group != sizes.argmax()) | (sizes.max() == 1)
    alone = [name for name, own, apart in zip(ratings.raters, used, is_apart, strict=True) if apart and own.sum() > 1]
    if not alone:
        return []
    sentence = f"No other rater uses any label of {listing(map(quote, alone))}. Check that all spell the labels alike."
    # Sets may overlap without being equal, and labels that differ only in case were kept apart on request.
    words = {loose_key(label) for label in ratings.scale.labels if isinstance(label, str | float | int)}
    if not ratings.sources or len(words) < ratings.scale.size:
        return [warning("own-labels", sentence)]
    is_own = used[ratings.raters.index(alone[-1])]
    own, others = (ratings.scale.labels[labels].tolist() for labels in (is_own, used.any(axis=0) & ~is_own))
    # Taking the pairs that agree best would flatter the raters, so only the user can choose.
    pairings = [dict(zip(own, order, strict=True)) for order in (others, others[::-1]) if len(own) == len(others) == 2]
    raise AgreementError(
        sentence,
        *(Remedy("If these mean the same, add", recode=pairs) for pairs in pairings),
        *([] if pairings else [Remedy("Say which mean the same with", recode=...)]),
        Remedy("If all of them differ, list them in", categories=...),
        code="own-labels",
    )


def gaps_of(sample: Sample, loss: Loss, estimator: Estimator | None, task: Task | None = None) -> Gaps:
    """Run the missingness checks, on unmerged rows where merging lost the raters or the clusters."""
    stores = sample.stores if sample.clusters is None and sample.stores[0].raters else sample.ratings.stores
    scale = sample.ratings.scale
    if task is None:
        measurements = not isinstance(loss, Nominal) and scale.kind == "measurement"
        task = Task(stores, "quadratic" if isinstance(loss, Quadratic) else "nominal", 2, measurements)
    labels = scale.numbers if task.measurements and scale.numbers is not None else scale.labels
    found = [check_gaps(store, loss, estimator, task, labels, sample.cluster_codes) for store in stores]
    return max(found, key=lambda gaps: (gaps.refusal is not None, len(gaps.notices)))


def gap_notices(sample: Sample, loss: Loss, estimator: Estimator, task: Task | None = None) -> list[Notice]:
    """The warnings for an estimator that is settled."""
    return list(gaps_of(sample, loss, estimator, task).notices)
