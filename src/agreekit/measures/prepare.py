"""The steps before any coefficient: checked ratings on their scale, with a kernel."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreekit import limits
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale, Values
from agreekit.data.sums import tally
from agreekit.errors import AgreementError, Doubt, require_whole
from agreekit.estimators.base import Estimator
from agreekit.estimators.missingness import check_gaps
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Kernel, Loss
from agreekit.kernels.weights import Weight, make_kernel, reads_scores, weight_name
from agreekit.reading.api import Reduction, as_ratings
from agreekit.text import count, listing, option, quote


def checked_ratings(
    data: Any,
    categories: Iterable[Any] | None,
    values: Values | None,
    cluster: Any,
    reduce: Reduction | None = None,
    quadratic: bool = False,
) -> Ratings:
    """Ratings on the declared scale, from two or more raters who each gave a rating."""
    ratings = as_ratings(data, cluster, reduce)
    if not (quadratic and categories is None and values is None):
        ratings = ratings.with_sorted_scale().on_scale(categories, values)
    if ratings.raters is not None:
        active = np.any([store.active_raters() for store in ratings.stores], axis=0)
        if not active.all():
            idle = listing(quote(name) for name, rated in zip(ratings.raters, active, strict=True) if not rated)
            ratings = ratings.with_raters(active).noting([f"Left out {idle}, who gave no rating."])
    if ratings.raters is not None and len(ratings.raters) < 2:
        finding = f"Agreement needs two or more raters, but the only one is {quote(ratings.raters[0])}."
        raise AgreementError(" ".join([finding, *ratings.notes]))
    return ratings.noting(note for note in _raters_with_their_own_labels(ratings) if note not in ratings.notes)


def _raters_with_their_own_labels(ratings: Ratings) -> list[str]:
    """Two raters who write yes/no and Y/N never agree, but that is not what the user wants to measure."""
    if (
        ratings.raters is None
        or len(ratings.raters) > 20
        or ratings.scale.declared
        or ratings.scale.numbers is not None
        or ratings.features
    ):
        return []
    used = tally(ratings.store, ratings.store.frequency, by_rater=True) > 0
    alone = [
        name
        for name, own in zip(ratings.raters, used, strict=True)
        if (used[:, own].sum(axis=0) == 1).all() and own.sum() > 1
    ]
    return (
        [
            Doubt(
                f"No other rater uses any label of {listing(map(quote, alone))}. Check that all spell the labels alike."
            )
        ]
        if alone
        else []
    )


def refuse_fine_numbers(scale: Scale, choices: str) -> None:
    """Exact matches between measurements are rare, so a nominal default would report a meaningless near-zero."""
    if scale.has_fine_numbers(step=1):
        raise AgreementError(
            f"The ratings are numbers with {count(scale.size, 'distinct value')} "
            f"({listing(scale.labels[:6], scale.size)}), which may be measurements. Say how to compare them: "
            f"{choices}."
        )


@dataclass(frozen=True)
class Setting:
    """Ratings with the kernel that compares them."""

    ratings: Ratings
    kernel: Kernel
    weight: str
    measurements: bool

    @property
    def default_interval(self) -> str:
        return "widened" if self.measurements else "adjusted"

    @property
    def scale(self) -> str:
        return self.ratings.scale.describe(self.measurements)


def setting_for(ratings: Ratings, weight: Weight | None, g: int = 2, has_values: bool = False) -> Setting:
    _check_group_size(ratings, g)
    if weight is None:
        refuse_fine_numbers(
            ratings.scale,
            f"{option('weight', 'linear')} or {option('weight', 'quadratic')} for scores, "
            f"{option('weight', 'nominal')} for codes",
        )
        weight = "nominal"
    name = weight_name(weight)
    if reads_scores(name):
        if not ratings.scale.unsorted:
            ratings = ratings.noting(_order_overruled(ratings.scale))
            ratings = ratings.recoded(*ratings.scale.by_score(f"A coefficient with {name} weights"))
    elif has_values:
        raise AgreementError(
            f"{option('values')} has no effect on {name} weights. Leave it out, or use {option('weight', 'linear')} "
            "or another weight that reads scores."
        )
    measurements = name in ("linear", "quadratic") and ratings.scale.has_fine_numbers(step=0.5)
    return Setting(ratings, make_kernel(weight, ratings.scale, int(g)), name, measurements)


def _order_overruled(scale: Scale) -> list[str]:
    if (
        not scale.declared
        or scale.values is not None
        or scale.numbers is None
        or len(set(np.sign(np.diff(scale.numbers)))) < 2
    ):
        return []
    return [
        Doubt(
            "Numbers are their own scores, whatever order they are declared in. To score them in that order, give "
            f"{option('values')}."
        )
    ]


def _check_group_size(ratings: Ratings, g: int) -> None:
    raters = len(ratings.pooled_raters) or ratings.stores[0].full_size
    require_whole(g, 2, "g, the number of raters compared at a time,")
    if g > raters:
        raise AgreementError(
            f"g = {g} compares {g} raters at a time, but no subject can have more than {count(raters, 'rating')}."
        )
    limits.require(g, limits.GROUP_SIZE, "raters at a time", f"Use a smaller {option('g')}.")


def gap_notes(sample: Sample, loss: Loss, estimator: Estimator | None) -> list[str]:
    """Run the missingness checks, on unmerged rows where merging lost the raters or the clusters."""
    stores = sample.stores if sample.clusters is None and sample.stores[0].raters else sample.ratings.stores
    return [note for store in stores for note in check_gaps(store, loss, estimator, sample.cluster_codes)][:1]
