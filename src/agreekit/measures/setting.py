"""Ratings with the kernel that compares them."""

from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.text import count
from agreekit.data.ratings import Ratings, Rival
from agreekit.data.scale import Scale
from agreekit.kernels.base import Kernel
from agreekit.kernels.weights import Weight, make_kernel, reads_scores, weight_name
from agreekit.messages.errors import AgreementError, require_whole
from agreekit.messages.notices import Notice, Remedy, warning


@dataclass(frozen=True)
class Setting:
    ratings: Ratings
    kernel: Kernel
    weight: str
    # The kind of scale cannot say this alone: a long grid of whole numbers may be compared as codes.
    measurements: bool
    # Whether the labels are compared as nominal only because nobody said how to compare them.
    by_default: bool = False
    rivals: tuple[tuple[Rival, "Setting"], ...] = ()

    @property
    def default_interval(self) -> str:
        return "widened" if self.measurements else "adjusted"

    def describe_scale(self) -> str:
        return self.ratings.scale.describe(self.measurements)


def setting_for(ratings: Ratings, weight: Weight, g: int = 2, has_values: bool = False) -> Setting:
    _check_group_size(ratings, g)
    name = weight_name(weight)
    measurements = name in ("linear", "quadratic") and ratings.scale.kind == "measurement"
    if reads_scores(name):
        if not ratings.scale.unsorted:
            ratings = ratings.noting(_order_overruled(ratings.scale))
            ratings = ratings.recoded(*ratings.scale.by_score(f"A coefficient with {name} weights"))
    elif has_values:
        raise AgreementError(
            f"`values` has no effect on {name} weights.",
            Remedy("Leave it out, or choose a weight that uses the scores, such as", weight="linear"),
            code="bad-option",
        )
    return Setting(ratings, make_kernel(weight, ratings.scale, int(g)), name, measurements)


def _order_overruled(scale: Scale) -> list[Notice]:
    if (
        not scale.declared
        or scale.values is not None
        or scale.numbers is None
        or len(set(np.sign(np.diff(scale.numbers)))) < 2
    ):
        return []
    sentence = "Numbers are their own scores, whatever order they are declared in."
    return [warning("order-overruled", sentence, Remedy("To score them in that order, give", values=...))]


def _check_group_size(ratings: Ratings, g: int) -> None:
    raters = len(ratings.pooled_raters) or ratings.stores[0].full_size
    require_whole(g, 2, "g, the number of raters compared at a time,")
    # Whether one rater, or one score for each task, will do is the measure's to say.
    if g > max(raters, 2 * bool(ratings.raters or ratings.identity.facets)):
        raise AgreementError(
            f"g = {g} compares {g} raters at a time, but no subject can have more than {count(raters, 'rating')}.",
            code="bad-option",
        )
    limits.require(g, limits.GROUP_SIZE, "raters at a time", "", Remedy("Use a smaller", g=...))
