"""One-to-one matching of the spans or boxes of many pairs of cells at once. See docs/methods.md, Spans and boxes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Bools, Floats, Ints, batches, components, runs
from agreekit._util.progress import one_by_one
from agreekit.data.marks import MarkTable

# An overlap of exactly the threshold must match, whatever rounding did to the coordinates.
_ROUNDING = 1e-12
_CHECKS_AT_A_TIME = 1 << 18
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


def links_between(marks: MarkTable, first: Ints, second: Ints, iou: float) -> Links:
    """For each pair of cells, the marks whose intersection over union is at least `iou`."""
    too_many = "Analyse fewer subjects or raters at a time."
    limits.require(marks.sizes[first].sum() + marks.sizes[second].sum(), limits.MATCHED_OBJECTS, "objects", too_many)
    pair, mark = runs(marks.starts[first], marks.sizes[first])
    windows = [_windows(marks, axis, mark, second[pair], iou) for axis in range(len(marks.low))]
    orders, starts, lengths = (np.array(part) for part in zip(*windows, strict=True))
    # Lines of text share their left edge and columns share their top, so each box looks along its emptier axis.
    axis, nodes = lengths.argmin(axis=0), np.arange(len(mark))
    start, length = starts[axis, nodes] + axis * len(marks.cell), lengths[axis, nodes]
    limits.require(length.sum(), limits.OVERLAP_CHECKS, "checks for overlap", "Raise `iou`.")
    areas, found, total = (marks.high - marks.low).prod(axis=0), [], 0
    for at, region in enumerate(marks.regions):
        if region:
            areas[at] = region.size
    least = iou * (1 - _ROUNDING)
    with one_by_one("Matching objects", batches(length, _CHECKS_AT_A_TIME)) as each:
        for batch in each:
            left, place = runs(start[batch], length[batch])
            left = left + batch.start
            one, other = mark[left], orders.ravel()[place]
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
            overlap = np.minimum(shared / (both - shared), 1)
            enough = overlap >= least
            found.append((left[enough], other[enough], overlap[enough]))
            total += int(enough.sum())
            limits.require(total, limits.MATCHED_OBJECTS, "or more pairs of objects that overlap", "Raise `iou`.")
    left, other, overlap = map(np.concatenate, zip(*found, strict=True))
    offsets = np.cumsum(marks.sizes[second]) - marks.sizes[second] - marks.starts[second]
    return Links(pair[left], left, other + offsets[pair[left]], marks.label[mark[left]], marks.label[other], overlap)


def _windows(marks: MarkTable, axis: int, mark: Ints, cell: Ints, iou: float) -> tuple[Ints, Ints, Ints]:
    """The marks in order of cell and start, and the stretch of them in `cell` that each `mark` could match.

    A match overlaps by `iou` along each axis too, which bounds how far away it can start. That is not so for
    regions, whose bounds need only meet.
    """
    low, size = marks.low[axis], marks.high[axis] - marks.low[axis]
    slack = size * (1 - iou + 1e-9)
    places, rank = np.unique(low, return_inverse=True)
    keys = marks.cell * (len(places) + 1) + rank
    order = np.argsort(keys, kind="stable")
    before, after = (size.max(), size) if marks.regions else (slack / iou, slack)
    ends = np.searchsorted(places, low - before), np.searchsorted(places, low + after, side="right")
    start, stop = (np.searchsorted(keys[order], cell * (len(places) + 1) + end[mark]) for end in ends)
    return order, start, stop - start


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
