"""Sets of labels, taken as one yes-or-no question for each label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from agreekit import limits
from agreekit.data.labels import label_array
from agreekit.data.marks import with_marks
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale
from agreekit.measures.lists import settle_lists
from agreekit.text import show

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
    for label in labels:
        yield sets.recoded(_ABSENT_OR_PRESENT, np.array([label in one for one in sets.scale.labels], dtype=np.intp))
