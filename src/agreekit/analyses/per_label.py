"""Sets of labels, taken as one yes-or-no question for each label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util import limits
from agreekit._util.text import show
from agreekit.data.labels import label_array
from agreekit.data.marks import with_marks
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale
from agreekit.kernels.label_sets import PER_LABEL, membership, set_loss
from agreekit.measures.lists import settle_lists
from agreekit.measures.setting import Setting

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ABSENT_OR_PRESENT = Scale(label_array(["no", "yes"]), declared=True, ordered=True)


def labels_in_sets(ratings: Ratings) -> list[object]:
    """The labels of a variable whose ratings are sets, or none."""
    scale = settle_lists(with_marks(ratings), None).scale
    labels = frozenset().union(*scale.labels) if scale.kind == "sets" else frozenset()
    limits.require(len(labels), limits.VARIABLES, "labels", "Merge or drop rare labels.")
    return sorted(labels, key=show)


def label_by_label(ratings: Ratings, labels: list[object]) -> Iterator[Ratings]:
    """For each label, whether a rater's set holds it."""
    sets = replace(settle_lists(ratings, "sets"), notices=(), rivals=())
    held, members = membership(sets.scale)
    places, holders = {label: place for place, label in enumerate(held)}, members.tocsc()
    for label in labels:
        is_held = np.zeros(sets.scale.size, dtype=np.intp)
        if (place := places.get(label)) is not None:
            is_held[holders.indices[holders.indptr[place] : holders.indptr[place + 1]]] = 1
        yield sets.recoded(_ABSENT_OR_PRESENT, is_held)


def pooled_over_labels(setting: Setting) -> Setting:
    """Kappa then sums the labels' observed disagreements, and their chance disagreements, before it divides."""
    return replace(setting, kernel=set_loss(PER_LABEL, setting.ratings.scale), weight=PER_LABEL, rivals=())


def labels_held(setting: Setting) -> tuple[list[Any], "csr_array"]:
    """The labels to report on, and which category (rows) holds which. Outside sets, each holds only itself."""
    from scipy.sparse import csr_array

    scale = setting.ratings.scale
    if setting.weight == PER_LABEL:
        return membership(scale)
    codes = np.arange(scale.size)
    return scale.labels.tolist(), csr_array((np.ones(scale.size), (codes, codes)))
