"""Distances between sets of labels. Each depends only on the two sizes and on the number of labels in common."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import comb
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Floats, Ints, Sparse, ratio, runs, spans, sparse
from agreekit._util.progress import progress
from agreekit._util.text import show
from agreekit.data.scale import Scale
from agreekit.kernels.base import Loss
from agreekit.kernels.losses import General
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

SET_LEVELS = ("jaccard", "masi")
# The share of all labels that one set holds and the other lacks. Under it, kappa pools the labels' own kappas.
PER_LABEL = "per-label"

# Past this size the alternating sums over subsets would lose digits.
_LARGEST_SMALL_SET = 10
# Indexing one subset takes about as long as comparing this many pairs of sets.
_PAIRS_PER_SUBSET = 20
_KEPT_PAIRS = 20_000_000
_REMEDY = "Merge or drop rare labels."

Distance = Callable[[Array, Array, Array], Floats]


def membership(scale: Scale) -> tuple[list[Any], Sparse]:
    """The labels in a scale of sets, and which set (rows) holds which label (columns)."""
    sets = scale.labels.tolist()
    labels = sorted(frozenset().union(*sets), key=show)
    places = {label: place for place, label in enumerate(labels)}
    held = np.array([places[label] for one in sets for label in one], dtype=np.intp)
    holder = np.repeat(np.arange(len(sets)), [len(one) for one in sets])
    return labels, sparse(holder, held, (len(sets), len(labels)))


def set_loss(level: str, scale: Scale) -> Loss:
    if not all(isinstance(label, frozenset) for label in scale.labels):
        raise AgreementError(
            f"The {level} distance compares sets of labels, but no rating is a set.",
            Remedy("For a file, say what stands between the labels in a cell, as in", separator=";"),
            code="no-sets",
        )
    labels, members = membership(scale)
    distances: dict[str, Distance] = {
        "jaccard": _jaccard,
        "masi": _masi,
        PER_LABEL: partial(_differing, max(len(labels), 1)),
    }
    return _SetLoss(_Sets(members), distances[level])


def _jaccard(first: Array, second: Array, common: Array) -> Floats:
    return 1 - ratio(common, first + second - common, otherwise=1.0)


def _masi(first: Array, second: Array, common: Array) -> Floats:
    # Passonneau's factor: 1 for equal sets, 2/3 where one holds the other, 1/3 where they only overlap.
    factor: Floats = (1.0 + (common == first) + (common == second)) / 3
    return 1 - factor * (1 - _jaccard(first, second, common))


def _differing(labels: int, first: Array, second: Array, common: Array) -> Floats:
    return np.asarray((first + second - 2 * common) / labels)


@dataclass(frozen=True)
class _Subsets:
    """A key is a subset together with the size of a set that holds it. Keys with the same subset are `linked`."""

    holders: Sparse
    linked: tuple[Ints, Ints]
    set_size: Ints
    subset_size: Ints


class _Sets:
    """Small sets are compared through their subsets, in linear time. Large ones are compared with every set."""

    def __init__(self, members: Sparse) -> None:
        self.members, self.sizes = members, np.diff(members.indptr).astype(np.intp)
        sets, words = len(self.sizes), members.shape[1] // 64 + 1
        limits.require(sets * words, limits.MARGIN_CELLS, "words of memory for the sets of labels", _REMEDY)
        by_size = np.bincount(self.sizes, minlength=_LARGEST_SMALL_SET + 1)[: _LARGEST_SMALL_SET + 1]
        subsets = np.cumsum([0, *(by_size << np.arange(len(by_size)))])
        costs = _PAIRS_PER_SUBSET * subsets + (sets - np.cumsum([0, *by_size])) * float(sets)
        is_small = self.sizes < np.where(subsets <= limits.LABEL_SUBSETS, costs, np.inf).argmin()
        self.small, self.large = np.flatnonzero(is_small), np.flatnonzero(~is_small)
        self.order = np.argsort(self.sizes, kind="stable")
        limits.require(len(self.large) * sets, limits.SET_PAIRS, "comparisons between large sets of labels", _REMEDY)
        limits.require(len(self.large) * members.nnz, 5 * limits.STEPS, "steps to compare the sets of labels", _REMEDY)
        self._bits = np.zeros((words, sets), dtype=np.uint64)
        bit = np.uint64(1) << (members.indices % 64).astype(np.uint64)
        np.bitwise_or.at(self._bits, (members.indices // 64, np.repeat(np.arange(sets), self.sizes)), bit)

    def common(self, a: Ints, b: Ints) -> Floats:
        """The number of labels that the sets a and b share, from one bit for each label."""
        common = np.zeros(np.broadcast(a, b).shape)
        for word in self._bits:
            common += np.bitwise_count(word[a] & word[b])
        return common

    @cached_property
    def subsets(self) -> _Subsets:
        starts: Ints = self.members.indptr
        # Each subset grows by every label that comes after its last one, starting from the empty subset.
        owner, following, subset = self.small, starts[self.small], np.zeros(len(self.small), dtype=np.int64)
        owners, numbers, sizes = [owner], [subset], [np.zeros(1, dtype=np.intp)]
        while (choices := starts[owner + 1] - following).any():
            parent, added = runs(following, choices)
            grown = subset[parent] * self.members.shape[1] + self.members.indices[added]
            distinct, subset = np.unique(grown, return_inverse=True)
            owner, following = owner[parent], added + 1
            owners.append(owner)
            numbers.append(subset + sum(map(len, sizes)))
            sizes.append(np.full(len(distinct), len(sizes)))
        owner, base = np.concatenate(owners), _LARGEST_SMALL_SET + 1
        keys, key = np.unique(np.concatenate(numbers) * base + self.sizes[owner], return_inverse=True)
        holders = sparse(owner, key, (len(self.sizes), len(keys)))
        of_key = sparse(np.arange(len(keys)), keys // base, (len(keys), sum(map(len, sizes))))
        return _Subsets(holders, (of_key @ of_key.T).nonzero(), keys % base, np.concatenate(sizes)[keys // base])


class _SetLoss(General):
    """What `apply` needs is kept, so that a resample costs a few sparse products."""

    def __init__(self, sets: _Sets, distance: Distance) -> None:
        super().__init__(len(sets.sizes), self._between)
        self._sets, self._distance = sets, distance

    def _between(self, a: Ints, b: Ints) -> Floats:
        return self._distance(self._sets.sizes[a], self._sets.sizes[b], self._sets.common(a, b))

    def apply(self, margins: Floats) -> Floats:
        """For small sets, L = H M H', where H says which set holds which subset and M is `_mixing`."""
        sets, applied = self._sets, np.zeros(margins.shape)
        if len(sets.small):
            holders = sets.subsets.holders
            for rows in spans(len(margins), holders.shape[1], 1 << 22):
                applied[rows] = (holders @ (self._mixing @ (holders.T @ margins[rows].T))).T
        if len(sets.large):
            is_kept = len(sets.large) * self.categories <= _KEPT_PAIRS
            ordered, added = margins.take(sets.order, axis=1), np.zeros(margins.shape)
            for span, losses in self._kept_columns if is_kept else self._columns():
                added[:, span] += ordered[:, : span.stop] @ losses
                added[:, : span.start] += ordered[:, span] @ losses[: span.start].T
            applied[:, sets.order] += added
        return applied

    @cached_property
    def _mixing(self) -> Sparse:
        """By Newton's series, f(c) is the sum of f's kth difference at 0 over the k-subsets of c common labels."""
        subsets, size = self._sets.subsets, _LARGEST_SMALL_SET + 1
        differences = np.array([[(-1) ** (k + c) * comb(k, c) for k in range(size)] for c in range(size)])
        terms = self._distance(*np.indices((size, size, size), dtype=float)) @ differences
        one, other = subsets.linked
        values = terms[subsets.set_size[one], subsets.set_size[other], subsets.subset_size[one]]
        return sparse(one, other, (len(subsets.set_size),) * 2, values)

    def _columns(self) -> Iterator[tuple[slice, Floats]]:
        """The losses between a few large sets of one size and the sets up to them, all in the order of size."""
        sets = self._sets
        members, sizes = sets.members[sets.order].astype(np.float32), sets.sizes[sets.order]
        distinct, kind = np.unique(sizes, return_inverse=True)
        with progress("Comparing sets of labels", len(sizes) ** 2 - len(sets.small) ** 2) as advance:
            for size in np.unique(sizes[len(sets.small) :]).tolist():
                start, stop = np.searchsorted(sizes, [size, size + 1]).tolist()
                table = self._distance(distinct[:, None], np.array(size), np.arange(size + 1.0))
                for part in spans(stop - start, max(stop, members.shape[1]), 1 << 20):
                    span = slice(start + part.start, start + part.stop)
                    common = (members[: span.stop] @ members[span].toarray().T).astype(np.intp)
                    common += kind[: span.stop, None] * (size + 1)
                    yield span, table.take(common, mode="clip")
                    advance(span.stop**2 - span.start**2)

    @cached_property
    def _kept_columns(self) -> list[tuple[slice, Floats]]:
        return list(self._columns())

    @cached_property
    def _squared(self) -> Loss:
        return _SetLoss(self._sets, partial(_square, self._distance))

    def squared(self) -> Loss:
        return self._squared


def _square(distance: Distance, first: Array, second: Array, common: Array) -> Floats:
    return distance(first, second, common) ** 2
