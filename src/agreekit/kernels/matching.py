"""One-to-one matching of the spans or boxes of many pairs of cells at once. See docs/methods.md, Spans and boxes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Bools, Floats, Ints, batches, components, distinct_values, runs, stable_order
from agreekit._util.progress import one_by_one
from agreekit.data.marks import MarkTable

# An overlap of exactly the threshold must match, whatever rounding did to the coordinates.
_ROUNDING = 1e-12
_MARKS_AT_A_TIME, _CHECKS_AT_A_TIME = 1 << 15, 1 << 18
_LINKS_AT_A_TIME = 128
# Far above rounding error, and far below a difference in overlap that anyone could see.
_TIE_BREAK = 1e-7


@dataclass(frozen=True)
class Links:
    """Marks that overlap enough. A mark is another node, `left` or `right`, in each `pair` of cells that it is in."""

    pair: Ints
    left: Ints
    right: Ints
    left_label: Ints
    right_label: Ints
    overlap: Floats

    def take(self, which: Bools | Ints) -> "Links":
        return Links(**{name: getattr(self, name)[which] for name in self.__dataclass_fields__})

    @cached_property
    def same_label(self) -> Bools:
        return np.asarray(self.left_label == self.right_label)

    def contested(self) -> Bools:
        """Whether each link shares a mark with another. The others are in every largest matching."""
        return np.asarray((np.bincount(self.left)[self.left] > 1) | (np.bincount(self.right)[self.right] > 1))


def links_between(marks: MarkTable, first: Ints, second: Ints, iou: float) -> Iterator[tuple[int, Links]]:
    """The marks whose intersection over union is at least `iou`, for so many pairs of cells at a time."""
    too_many = "Analyse fewer subjects or raters at a time."
    limits.require(marks.sizes[first].sum() + marks.sizes[second].sum(), limits.MATCHED_OBJECTS, "objects", too_many)
    axes, parts = [_Axis.of(marks, axis, iou) for axis in range(len(marks.low))], []
    for pairs in batches(marks.sizes[first], _MARKS_AT_A_TIME):
        pair, mark = runs(marks.starts[first[pairs]], marks.sizes[first[pairs]])
        starts, stops = np.stack([axis.window(mark, second[pairs][pair]) for axis in axes], axis=1)
        # Lines of text share their left edge and columns share their top, so each box looks along its emptier axis.
        at = (stops - starts).argmin(axis=0), np.arange(len(mark))
        part = pair, mark, starts[at] + at[0] * len(marks.cell), stops[at] - starts[at]
        parts.append((pairs, np.array(part, dtype=np.int32)))
    limits.require(
        sum(part[-1].sum() for _, part in parts), limits.OVERLAP_CHECKS, "checks for overlap", "Raise `iou`."
    )
    areas, orders, total = (marks.high - marks.low).prod(axis=0), np.concatenate([axis.order for axis in axes]), 0
    for place, region in enumerate(marks.regions):
        if region:
            areas[place] = region.size
    least = iou * (1 - _ROUNDING)
    with one_by_one("Matching objects", parts) as each_part:
        for pairs, (pair, mark, start, length) in each_part:
            found = []
            with one_by_one("Matching objects", batches(length, _CHECKS_AT_A_TIME)) as each:
                for batch in each:
                    left, places = runs(start[batch], length[batch])
                    left, other = left + batch.start, orders[places]
                    overlap = _overlaps(marks, areas, mark[left].astype(np.intp), other, least)
                    found.append([one[overlap >= least] for one in (left, other, overlap)])
                    total += len(found[-1][0])
                    limits.require(
                        total, limits.MATCHED_OBJECTS, "or more pairs of objects that overlap", "Raise `iou`."
                    )
            left, other, overlap = map(np.concatenate, zip(*found, strict=True))
            sizes = marks.sizes[second[pairs]]
            right = other + (np.cumsum(sizes) - sizes - marks.starts[second[pairs]])[pair[left]]
            yield len(sizes), Links(pair[left], left, right, marks.label[mark[left]], marks.label[other], overlap)


def _overlaps(marks: MarkTable, areas: Floats, one: Ints, other: Ints, least: float) -> Floats:
    """The intersection over union of these pairs of marks. Below `least` it may be only an upper bound."""
    shared = np.ones(len(one))
    for low, high in zip(marks.low, marks.high, strict=True):
        shared *= np.maximum(np.minimum(high[one], high[other]) - np.maximum(low[one], low[other]), 0)
    both = areas[one] + areas[other]
    if marks.regions:
        # Regions share no more than their bounds do, which rules out most pairs at no cost.
        shared = np.minimum(shared, np.minimum(areas[one], areas[other]))
        for at in np.flatnonzero(shared / (both - shared) >= least).tolist():
            if marks.regions[one[at]] or marks.regions[other[at]]:
                shared[at] = marks.region(one[at]).shared(marks.region(other[at]))
    return np.minimum(shared / (both - shared), 1)


@dataclass(frozen=True)
class _Axis:
    """The marks in `order` of their `keys`, which are made of the cell and the rank of the start along one axis.

    A match overlaps by `iou` along each axis too, which bounds the ranks at which it can start. That is not so for
    regions, whose bounds need only meet. `reach` (2, marks) has those bounds.
    """

    order: Ints
    keys: Ints
    ranks: int
    reach: Ints

    @classmethod
    def of(cls, marks: MarkTable, axis: int, iou: float) -> "_Axis":
        low, size = marks.low[axis], marks.high[axis] - marks.low[axis]
        slack = size * (1 - iou + 1e-9)
        places, rank = distinct_values(low)
        keys = marks.cell * (len(places) + 1) + rank
        before, after = (size.max(), size) if marks.regions else (slack / iou, slack)
        reach = np.searchsorted(places, low - before), np.searchsorted(places, low + after, side="right")
        return cls(order := stable_order(keys), keys[order], len(places) + 1, np.array(reach))

    def window(self, mark: Ints, cell: Ints) -> Ints:
        """Where in `order` the marks of `cell` that each `mark` could match start and stop, (2, marks)."""
        return np.searchsorted(self.keys, cell * self.ranks + self.reach.take(mark, axis=1))


def most_matches(links: Links) -> Links:
    """A matching with as many links as possible. Which links those are is arbitrary."""
    kept = ~links.contested()
    if not kept.all():
        from scipy.sparse import csr_matrix
        from scipy.sparse.csgraph import maximum_bipartite_matching

        left, right = links.left[~kept], links.right[~kept]
        graph = csr_matrix((np.ones(len(left), dtype=bool), (left, right)))
        kept[~kept] = maximum_bipartite_matching(graph, perm_type="column")[left] == right
    return links.take(kept)


def best_matches(links: Links, labels: int) -> Links | None:
    """Of the largest matchings, that with the most equal labels and then the most overlap.

    None where too many marks hang together for that to be found.
    """
    kept = ~links.contested()
    if kept.all():
        return links
    from scipy.optimize import linear_sum_assignment

    contested = np.flatnonzero(~kept)
    component, left, right = _components_of(links.left[contested], links.right[contested])
    nodes = [np.bincount(component[np.unique(side, return_index=True)[1]]) for side in (left, right)]
    if max(side.max() for side in nodes) > limits.TANGLED_OBJECTS:
        return None
    own, step = links.take(contested), np.minimum(*nodes)[component] + 2.0
    # `step` exceeds the links of any matching in the component, so each aim outweighs all of those after it.
    weight = step * (step + own.same_label) + own.overlap + _TIE_BREAK * _by_labels(own, labels)
    order, sizes = np.argsort(component, kind="stable"), np.bincount(component)
    ends = np.concatenate([[0], np.cumsum(sizes)])
    with one_by_one("Matching objects", batches(sizes, _LINKS_AT_A_TIME)) as each:
        for batch in each:
            part = order[ends[batch.start] : ends[batch.stop]]
            rows, columns = left[part] - left[part].min(), right[part] - right[part].min()
            gains = np.zeros((rows.max() + 1, columns.max() + 1))
            gains[rows, columns] = weight[part]
            partner = np.full(len(gains), -1)
            chosen_rows, chosen_columns = linear_sum_assignment(gains, maximize=True)
            partner[chosen_rows] = chosen_columns
            kept[contested[part]] = partner[rows] == columns
    return links.take(kept)


def _components_of(left: Ints, right: Ints) -> tuple[Ints, Ints, Ints]:
    """Each link's connected component, and its nodes numbered anew so that a component's are consecutive."""
    left, right = (np.unique(side, return_inverse=True)[1] for side in (left, right))
    shift = left.max() + 1
    size = shift + right.max() + 1
    component = components(left, right + shift, size)[left].astype(np.int64)
    left, right = (np.unique(component * size + side, return_inverse=True)[1] for side in (left, right))
    return component, left, right


def _by_labels(links: Links, labels: int) -> Floats:
    """An arbitrary number for each unordered pair of labels, so that no tie is settled by the order of the input."""
    scores = np.random.default_rng(0).random(labels)
    return np.asarray(scores[links.left_label] * scores[links.right_label])
