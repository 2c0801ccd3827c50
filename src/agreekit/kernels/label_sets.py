"""Distances between sets of labels."""

from functools import partial
from typing import Any

import numpy as np

from agreekit import limits
from agreekit.arrays import Array, Floats, Ints, ratio
from agreekit.data.scale import Scale
from agreekit.errors import AgreementError
from agreekit.kernels.base import Loss
from agreekit.kernels.losses import General
from agreekit.notices import Remedy

SET_LEVELS = ("jaccard", "masi")


def set_loss(level: str, scale: Scale) -> Loss:
    sets = scale.labels.tolist()
    if not all(isinstance(label, frozenset) for label in sets):
        raise AgreementError(
            f"The {level} distance compares sets of labels, but no rating is a set.",
            Remedy("For a file, say what stands between the labels in a cell, as in", separator=";"),
            code="no-sets",
        )
    places: dict[Any, int] = {member: place for place, member in enumerate(set().union(*sets))}
    words, remedy = len(places) // 64 + 1, "Merge or drop rare labels."
    limits.require(len(sets), limits.FORMULA_CATEGORIES, "distinct sets of labels", remedy)
    limits.require(4 * len(sets) ** 2 * words, limits.STEPS, "steps to compare the sets of labels", remedy)
    bits = np.zeros((words, len(sets)), dtype=np.uint64)
    for code, members in enumerate(sets):
        for member in members:
            bits[places[member] // 64, code] |= np.uint64(1 << places[member] % 64)
    return General(len(sets), partial(_distance, level, bits, np.array([len(members) for members in sets])))


def _distance(level: str, bits: Array, sizes: Ints, a: Ints, b: Ints) -> Floats:
    common = np.zeros(np.broadcast(a, b).shape)
    for word in bits:
        common += np.bitwise_count(word[a] & word[b])
    similarity = ratio(common, sizes[a] + sizes[b] - common, otherwise=1.0)
    if level == "masi":
        # Passonneau's factor: 1 for equal sets, 2/3 where one holds the other, 1/3 where they only overlap.
        similarity *= (1.0 + (common == sizes[a]) + (common == sizes[b])) / 3
    return 1 - similarity
