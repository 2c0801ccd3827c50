"""Spans and boxes, checked and laid out as arrays."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from operator import itemgetter
from typing import Any, NoReturn

import numpy as np

from agreekit._util.arrays import Floats, Ints
from agreekit._util.text import count, quote, show
from agreekit.data.labels import Fields, Listed, Marks, Seconds, label_array
from agreekit.data.mark_records import from_record
from agreekit.data.ratings import Ratings
from agreekit.data.regions import Region
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError

MARKS = ("spans", "boxes")
# The kinds of rating that are compared by their overlap and never as labels, each with the function that does so.
DRAWN = dict.fromkeys(MARKS, "object_agreement") | {"masks": "mask_agreement", "timed codes": "time_agreement"}
_SEQUENCE = (list, tuple, np.ndarray)
_COLLECTION = (*_SEQUENCE, set, frozenset)
_FORMS = "(start, end, label) for spans or (left, top, right, bottom, label) for boxes"


def looks_like_marks(cell: Any) -> bool:
    if not (isinstance(cell, _SEQUENCE) and getattr(cell, "ndim", 1) > 0 and len(cell)):
        return False
    mark = cell[0]
    if isinstance(mark, Mapping | Fields):
        return from_record(dict(mark)) is not None
    return (
        isinstance(mark, _SEQUENCE)
        and getattr(mark, "ndim", 1) == 1
        and len(mark) in (3, 5)
        and all(isinstance(end, Real) for end in mark[:-1])
    )


def surely_marks(cell: Any) -> bool:
    """For a field that nobody named, where rows of plain numbers may be anything."""
    return looks_like_marks(cell) and (isinstance(cell[0], Mapping | Fields) or isinstance(cell[0][-1], str))


def as_marks(cell: Any) -> Marks:
    """What is no mark is kept as a mark of one field, so that `MarkTable` can name its subject."""
    if isinstance(cell, Marks):
        return cell
    if not isinstance(cell, _COLLECTION):
        return Marks([(cell,)])
    return Marks(mark if type(mark) is tuple else _as_mark(mark) for mark in cell)


def _as_mark(mark: Any) -> tuple[Any, ...]:
    if type(mark) is not list and isinstance(mark, Mapping | Fields):
        return from_record(dict(mark)) or (mark,)
    return tuple(mark) if isinstance(mark, _SEQUENCE) else (mark,)


def are_times(ratings: Ratings) -> bool:
    """Whether spans lie on a clock. A place in a text is a whole number."""
    edges = (edge for marks in ratings.scale.labels for mark in marks for edge in mark[:2] if type(edge) is not int)
    return any(isinstance(edge, Seconds) or (isinstance(edge, Real) and float(edge) % 1 > 0) for edge in edges)


def with_marks(ratings: Ratings) -> Ratings:
    """Lists that were read as lists and hold spans or boxes, as `Marks`."""
    labels = ratings.scale.labels
    if labels.dtype != object or ratings.scale.kind != "objects":
        return ratings
    if not any(isinstance(cell, Listed) and looks_like_marks(cell) for cell in labels):
        return ratings
    return replace(ratings, scale=Scale(label_array(map(as_marks, labels))))


def refuse_marks(ratings: Ratings, allowed: Collection[str] = ()) -> None:
    """For the analyses that would take a rater's whole list for one label."""
    if (kind := with_marks(ratings).scale.kind) in DRAWN and kind not in allowed:
        raise AgreementError(
            f"The ratings are {kind}, which are compared by their overlap. For their agreement, use `{DRAWN[kind]}()`.",
            code="wrong-kind",
        )


@dataclass(frozen=True)
class MarkTable:
    """The distinct marks of every cell of a scale, in order of cell. `low` and `high` are axes x marks."""

    cell: Ints
    low: Floats
    high: Floats
    label: Ints
    labels: tuple[str, ...]
    # For each cell, its number of marks before those that it repeats were merged.
    given: Ints
    # Each mark's `Region`, or None where it fills its bounds. Empty if all of them do.
    regions: tuple[Region | None, ...] = ()

    def region(self, mark: int) -> Region:
        """The readers give a region to all of a variable's boxes or to none, so only a span may lack one."""
        return self.regions[mark] or Region(np.array([self.low[0, mark], self.high[0, mark]], np.int32).tobytes(), 0)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.cell, minlength=len(self.given))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @classmethod
    def of(cls, ratings: Ratings) -> "MarkTable":
        cells = ratings.scale.labels
        used = np.bincount(ratings.store.entries()[2], minlength=len(cells)) > 0
        given = np.fromiter(map(len, cells), np.intp, len(cells)) * used
        marks, cell = list(chain.from_iterable(cells[used])), np.repeat(np.arange(len(cells)), given)
        width = 5 if ratings.scale.kind == "boxes" else 3

        def refuse(places: Any, fault: str) -> NoReturn:
            others = f" The same is true of {count(len(places) - 1, 'other')}." if len(places) > 1 else ""
            mark = f"({', '.join(map(show, marks[places[0]]))})"
            raise AgreementError(f"{_who(ratings, cell[places[0]])} has {mark}, {fault}.{others}", code="bad-mark")

        widths = np.fromiter(map(len, marks), np.intp, len(marks))
        regions, region = dict[Region | None, int]({None: 0}), np.zeros(len(marks), np.intp)
        for at in np.flatnonzero(widths == width + 1):
            if isinstance(marks[at][-2], Region):
                region[at] = regions.setdefault(marks[at][-2], len(regions))
        if len(odd := np.flatnonzero(widths - (region > 0) != width)):
            refuse(odd, f"but a cell must be a list of marks of one kind: {_FORMS}")
        sides = [list(map(itemgetter(side), marks)) for side in range(width - 1)]
        if not all(issubclass(kind, Real) for side in sides for kind in set(map(type, side))):
            odd_ones = [at for at, mark in enumerate(marks) if not all(isinstance(end, Real) for end in mark[:-1])]
            refuse(odd_ones, f"whose position is not in numbers. The form is {_FORMS}")
        corners = np.array(sides, dtype=float)
        if len(odd := np.flatnonzero(~np.isfinite(corners).all(axis=0))):
            refuse(odd, "whose position is missing or infinite")
        low, high = np.split(corners, 2)
        if len(odd := np.flatnonzero((high <= low).any(axis=0))):
            if width == 5:
                refuse(odd, "a box with no area. The form is (left, top, right, bottom, label)")
            if len(backwards := np.flatnonzero(high[0] < low[0])):
                refuse(backwards, "a span that ends before it starts")
            refuse(odd, "a span with no length. The end is the first position after the span")
        names = list(map(itemgetter(-1), marks))
        try:
            shown = {name: show(name) for name in set(names)}
        except TypeError:
            odd_ones = [at for at, name in enumerate(names) if not isinstance(name, str | Real | None)]
            refuse(odd_ones, "whose label is neither text nor a number")
        labels = {name: place for place, name in enumerate(sorted(set(shown.values())))}
        code = {name: labels[text] for name, text in shown.items()}
        label = np.fromiter(map(code.__getitem__, names), np.intp, len(names))
        keys = np.vstack([*([region] if region.any() else []), label, corners[::-1], cell])
        order = np.lexsort(keys)
        is_new = np.ones(len(order), dtype=bool)
        is_new[1:] = np.diff(keys[:, order]).any(axis=0)
        kept = order[is_new]
        covered = tuple(label_array(regions)[region[kept]]) if region.any() else ()
        return cls(cell[kept], low[:, kept], high[:, kept], label[kept], tuple(labels), given, covered)


def subject_names(ratings: Ratings) -> list[Any]:
    """Each row's id, or its place in the input counted from 1."""
    identity = ratings.identity
    if identity.ids is not None:
        return list(identity.ids.tolist())
    places = np.arange(ratings.store.rows) if identity.kept is None else np.flatnonzero(identity.kept)
    return list((places + 1).tolist())


def _who(ratings: Ratings, cell: int) -> str:
    row, rater, code = ratings.store.entries()
    first = min(np.flatnonzero(code == cell), key=row.__getitem__)
    name = "a rater" if ratings.raters is None else quote(ratings.raters[rater[first]])
    return f"On subject {quote(subject_names(ratings)[row[first]])}, {name}"
