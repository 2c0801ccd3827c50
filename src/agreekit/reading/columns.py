"""Columns as codes into their distinct values, and the scale that several columns share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, count, pairwise
from statistics import median_low
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util.arrays import Array, Bools, Floats, Ints, code_type, distinct_values, renumber, spans
from agreekit._util.text import quote, show
from agreekit.data.labels import Listed, label_array, loose_key, numeric_values
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.reading.cells.numerals import rough_number
from agreekit.reading.values import EXACT_IN_FLOAT, is_too_long_for_float, plain, plain_each

if TYPE_CHECKING:
    import polars as pl

SAMPLED_LABELS = 2000
# The types of a cell with several labels. Checks against a ready tuple take half the time.
SEVERAL = (Listed, frozenset)

# The byte that marks a gap until the labels are known.
_GAP = 255
_FEW_LABELS = 10_000
_MEASURED_LABELS = 100
_NAN = np.array([np.nan])
# Up to this many rows, the calls made for a column cost more than the work on its cells.
_SHORT_COLUMN = 5000
# Leaves room for rounded codes such as 0, 33, 67, 100.
_LONGEST_STEP = 1.25


@dataclass(frozen=True, init=False)
class Column:
    """The code len(labels) marks a missing value. `scale` is set where the column's type declares one."""

    name: str
    codes: Ints
    labels: Array
    scale: Scale | None = None

    def __init__(self, name: str, codes: Ints, labels: Array, scale: Scale | None = None) -> None:
        # That of a frozen dataclass takes twice as long, and a table may have 20,000 columns.
        own = vars(self)
        own["name"], own["codes"], own["labels"], own["scale"] = name, codes, labels, scale

    @cached_property
    def filled(self) -> Bools:
        return self.codes < len(self.labels)

    @cached_property
    def filled_count(self) -> int:
        return int(np.count_nonzero(self.filled))

    @cached_property
    def uses(self) -> Ints:
        """How often each label occurs."""
        return np.bincount(self.codes, minlength=len(self.labels) + 1)[:-1]

    @cached_property
    def used(self) -> Bools:
        """Whether each label occurs, which on millions of rows is much faster to find than how often."""
        used = np.zeros(len(self.labels) + 1, dtype=bool)
        for span in spans(len(self.codes)):
            used[self.codes[span].astype(np.intp)] = True
        return used[:-1]

    @cached_property
    def numbers(self) -> Floats:
        """Each label as a number, or NaN. Good enough to tell what a column holds, not to compute with."""
        if self.labels.dtype != object:
            return self.labels.astype(float, copy=False)
        if self.plain_numbers is not None:
            return self.plain_numbers
        return np.fromiter(map(rough_number, self.labels), float, len(self.labels))

    @cached_property
    def plain_numbers(self) -> Floats | None:
        """The labels' values, if they are very many texts and Python reads each as a number without loss."""
        if self.labels.dtype != object or len(self.labels) <= _MEASURED_LABELS or "_" in (self.as_lines or "_"):
            return None
        try:
            values = self.labels.astype(float)
        except ValueError:
            return None
        return values if (np.abs(values) < EXACT_IN_FLOAT).all() else None

    @cached_property
    def is_numeric(self) -> bool:
        if self.labels.dtype.kind in "iu":
            return self.filled_count > 0
        return bool(2 * self.uses[np.isfinite(self.numbers)].sum() > self.filled_count)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest number of a numeric column."""
        return float(np.fmin.reduce(self.numbers)), float(np.fmax.reduce(self.numbers))

    @cached_property
    def sampled_keys(self) -> list[tuple[Any, ...]]:
        """For each of the first labels, what it has in common with its other spellings; for a set, its members have."""
        labels = self.labels[:SAMPLED_LABELS].tolist()
        return [tuple(map(loose_key, label)) if isinstance(label, SEVERAL) else (loose_key(label),) for label in labels]

    @cached_property
    def as_lines(self) -> str | None:
        """The labels with a line break on both sides of each, if all are single lines of text.

        A million ids are searched far faster as one text.
        """
        try:
            lines = "\n".join(["", *self.labels.tolist(), ""])
        except TypeError:
            return None
        return lines if lines.count("\n") == len(self.labels) + 1 else None

    @cached_property
    def key_pool(self) -> frozenset[Any]:
        return frozenset(chain.from_iterable(self.sampled_keys))

    @property
    def is_distinct(self) -> bool:
        return 0 < self.filled_count <= len(self.labels) and bool(np.count_nonzero(self.used) == self.filled_count)

    @cached_property
    def has_numbers(self) -> bool:
        """Whether any label is a number."""
        return len(self.labels) > 0 and (self.labels.dtype != object or not np.isnan(self.numbers).all())

    def values(self) -> Floats:
        """`numbers` by row."""
        return np.concatenate((self.numbers, _NAN)).take(self.codes)

    def at(self, row: int) -> Any:
        code = self.codes.item(row)
        return self.labels[code] if code < len(self.labels) else None

    def cells(self, rows: Ints) -> list[Any]:
        labels, gap = self.labels, len(self.labels)
        return [None if code == gap else labels[code] for code in self.codes[rows].tolist()]

    def take(self, rows: Bools | Ints | slice) -> "Column":
        """Some rows, without the labels that only the others had."""
        part = replace(self, codes=self.codes[rows])
        return part if self.scale is not None else part.keeping(part.used)

    def keeping(self, labels: Bools) -> "Column":
        """With the other labels missing."""
        if labels.all():
            return self
        kept = int(np.count_nonzero(labels))
        scale = self.scale
        if scale is not None:
            values = None if scale.values is None else scale.values[labels]
            scale = replace(scale, labels=scale.labels[labels], values=values)
        if labels[(first := int(labels.argmax())) : first + kept].all() and self.codes.dtype.kind == "u":
            # One run of labels is left, as below a header. The codes before it wrap around to beyond it.
            codes = self.codes - first
            codes = np.minimum(codes, kept, out=codes).astype(code_type(kept), copy=False)
            return Column(self.name, codes, self.labels[first : first + kept], scale)
        new_codes = np.full(len(labels) + 1, kept, dtype=code_type(kept))
        new_codes[:-1][labels] = np.arange(kept, dtype=new_codes.dtype)
        return Column(self.name, new_codes[self.codes], self.labels[labels], scale)

    def relabelled(self, labels: Iterable[Any]) -> "Column":
        """With a new label for each old one. Equal ones merge, and None is missing."""
        new_codes, merged = encode(label_array(labels))
        return Column(self.name, translate(self.codes, new_codes, len(merged)), merged)


def translate(codes: Ints, new_codes: Ints, missing: int) -> Ints:
    if missing == len(new_codes) and (new_codes == np.arange(missing)).all():
        return codes
    return np.concatenate((new_codes, [missing])).astype(code_type(missing))[codes]


def translate_each(columns: Sequence[Column], new_codes: Ints, missing: int) -> list[Ints]:
    """`new_codes` has one for each label of the first column, then for each of the second, and so on."""
    if len(columns) > 1 and len(lengths := {len(one.codes) for one in columns}) == 1 and max(lengths) <= _SHORT_COLUMN:
        return list(by_row(columns, new_codes.astype(code_type(missing)), missing))
    starts = accumulate((len(column.labels) for column in columns), initial=0)
    parts = zip(columns, pairwise(starts), strict=True)
    return [translate(column.codes, new_codes[start:end], missing) for column, (start, end) in parts]


def by_row(columns: Sequence[Column], values: Array, gap: float) -> Array:
    """Columns x rows: the cells as `values`, which has one for each label of the first column, then of the next."""
    starts = np.cumsum([0, *[len(column.labels) + 1 for column in columns]])
    with_gaps, is_label = np.full(starts[-1], gap, dtype=values.dtype), np.ones(starts[-1], dtype=bool)
    is_label[starts[1:] - 1] = False
    with_gaps[is_label] = values
    cells = np.empty((len(columns), len(columns[0].codes)), dtype=values.dtype)
    for part in spans(*cells.shape):
        codes = np.concatenate([column.codes for column in columns[part]], dtype=np.intp).reshape(cells[part].shape)
        with_gaps.take(codes + starts[part, None], out=cells[part], mode="clip")
    return cells


def other_columns(columns: Sequence[Column], left_out: Iterable[Column | None]) -> list[Column]:
    gone = {id(column) for column in left_out}
    return [column for column in columns if id(column) not in gone] if gone - {id(None)} else list(columns)


def stacked(columns: Sequence[Column]) -> Column:
    """The columns one below the other."""
    every = np.concatenate([column.labels.astype(object) for column in columns])
    new_codes, labels = encode(every)
    return Column(columns[0].name, np.concatenate(translate_each(columns, new_codes, len(labels))), labels)


def text_column(name: str, cells: "pl.Series") -> Column:
    """Polars numbers millions of texts several times faster than a dict does."""
    import polars as pl

    labels = cells.unique(maintain_order=True).drop_nulls()
    labels = labels.filter(labels.str.strip_chars() != "")
    codes = cells.cast(pl.Enum(labels), strict=False).to_physical().cast(pl.UInt32)
    return Column(
        name, codes.fill_null(len(labels)).to_numpy().astype(code_type(len(labels))), label_array(labels.to_list())
    )


def object_column(name: str, cells: Sequence[Any]) -> Column:
    """Cells of any type. Labels are numbered in the order in which they first appear."""
    try:
        return _numbered(name, cells)
    except TypeError:
        # Lists, sets and dicts cannot be looked up as they are.
        return _numbered(name, [frozenset(cell) if type(cell) is set else plain(cell) for cell in cells])


def _numbered(name: str, cells: Sequence[Any]) -> Column:
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))
    return coded_column(name, codes, list(numbers))


def coded_column(name: str, codes: Ints, cells: list[Any]) -> Column:
    """`codes` are places among the distinct `cells`, with one more for a gap."""
    labels = plain_each(cells)
    column = Column(name, codes.astype(code_type(len(labels))), label_array(labels))
    if labels is not cells and len(set(labels)) < len(labels):
        return column.relabelled(labels)
    return column.keeping(np.array([label is not None for label in labels], dtype=bool))


def encode(values: Array) -> tuple[Ints, Array]:
    """Codes with the axes reversed, so that a wide table comes out raters x subjects, and the labels."""
    # The first check saves importing the masked arrays.
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values).T
        found, labels = encode(np.asarray(values).T[present])
        codes = np.full(present.shape, len(labels), dtype=code_type(len(labels)))
        codes[present] = found
        return codes, labels
    values = np.asarray(values)
    if values.dtype.kind == "b":
        found, labels = encode(values.view(np.uint8))
        return found, labels.astype(bool).astype(object)
    if values.dtype.kind in "iuf" and values.size:
        return _encode_small_integers(values) or _encode_by_sorting(values)
    column = object_column("", values.T.ravel().tolist())
    return column.codes.reshape(values.T.shape), column.labels


def numeric_columns(names: Sequence[str], values: Array) -> list[Column]:
    """Rows x columns of numbers. Columns that share a few labels are encoded together, since there may be thousands."""
    shared = _encode_small_integers(values) if len(names) > 1 and 0 < len(values) <= _SHORT_COLUMN else None
    if shared is None:
        return [Column(name, *encode(own)) for name, own in zip(names, values.T, strict=True)]
    codes, labels = shared
    size = len(labels) + 1
    own_labels: list[Array] = []
    for part in spans(len(codes), max(size, len(values))):
        places = codes[part] + size * np.arange(part.stop - part.start)[:, None]
        used = np.zeros((len(places), size), dtype=bool)
        used.ravel()[places] = True
        used[:, -1] = True
        if np.count_nonzero(used) == used.size:
            own_labels += [labels] * len(used)
            continue
        codes[part] = (used.cumsum(axis=1, dtype=np.uint8) - 1).take(places)
        kinds = used.view(f"V{size}").ravel().tolist()
        found = {kind: labels[np.frombuffer(kind, dtype=bool)[:-1]] for kind in set(kinds)}
        # A column with nothing but gaps has no whole numbers.
        found[bytes(size - 1) + b"\1"] = np.empty(0)
        own_labels += map(found.__getitem__, kinds)
    return list(map(Column, names, codes, own_labels))


def _encode_small_integers(values: Array) -> tuple[Ints, Array] | None:
    """The usual case, a few whole numbers, needs no sort."""
    offset, found = 0, _as_bytes(values, 0)
    if found is None:
        lowest = np.fmin.reduce(values, axis=None)
        if not (float(lowest).is_integer() and 0 < abs(float(lowest)) < 2**52 and (found := _as_bytes(values, lowest))):
            return None
        offset = int(lowest)
    codes, highest = found
    # A search for a byte stops at the first, so it is far faster than counting.
    cells = codes.tobytes()
    used = [code for code in range(highest + 1) if code in cells]
    if not used:
        return None
    if used[-1] - used[0] >= len(used):
        places = np.full(_GAP + 1, len(used), dtype=np.uint8)
        places[used] = np.arange(len(used))
        codes = places[codes]
    else:
        if _GAP in cells:
            codes -= (codes == _GAP).view(np.uint8) * np.uint8(_GAP - used[-1] - 1)
        if used[0]:
            codes -= np.uint8(used[0])
    return codes, np.array(used) + offset


def _as_bytes(values: Array, offset: Any) -> tuple[Ints, int] | None:
    """The values less `offset`, with the axes reversed, and a bound on them. None unless each fits in a byte."""
    codes, highest = np.empty(values.T.shape, dtype=np.uint8), 0
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in spans(len(values), values.size // len(values)):
            given = values[rows] - offset if offset else values[rows]
            part = given.astype(np.uint8)
            highest = max(highest, int(part.max()))
            if unlike := np.count_nonzero(part != given):
                gaps = np.isnan(given)
                if np.count_nonzero(gaps) < unlike:
                    return None
                part |= gaps.view(np.uint8) * np.uint8(_GAP)
            codes[..., rows] = part.T
    return None if highest == _GAP else (codes, highest)


def _encode_by_sorting(values: Array) -> tuple[Ints, Array]:
    cells = values.T.ravel()
    present = cells == cells
    where = slice(None) if present.all() else present
    if cells.dtype == np.int64 and 0 <= cells.min() <= (most := int(cells.max())):
        # Ids that count up are numbered without a sort.
        labels, found = renumber(cells, most + 1)
    else:
        labels, found = distinct_values(cells[where])
    codes = np.full(len(cells), len(labels), dtype=code_type(len(labels)))
    codes[where] = found
    if labels.dtype.kind == "f" and labels.itemsize < 8 and len(labels) < _FEW_LABELS:
        # A single-precision 0.1 is meant as 0.1, and must equal that label in other columns.
        labels = labels.astype(str).astype(float)
    if labels.dtype.kind in "iu" and max(-int(labels[0]), int(labels[-1])) > EXACT_IN_FLOAT:
        # An array of numbers turns into floats as soon as it meets one.
        labels = labels.astype(object)
    return codes.reshape(values.T.shape), labels


def shared_scale(columns: Sequence[Column]) -> tuple[Scale, list[Ints]]:
    """The scale of all these columns' labels, and each column's codes on it."""
    if any(column.scale is not None and column.scale.values is not None for column in columns):
        columns = _on_common_codes(columns)
    places: Ints | None = None
    if all(column.scale is None and column.labels.dtype != object for column in columns):
        labels = columns[0].labels
        if any(column.labels is not labels for column in columns):
            labels, places = distinct_values(np.concatenate([column.labels for column in columns]))
        scale = Scale(labels, ordered=True)
    else:
        every = np.concatenate([column.labels.astype(object) for column in columns])
        if not all(isinstance(label, str) for label in every):
            # Where some ratings are numbers, "1" is the number 1 too.
            every = label_array(key if isinstance(key := loose_key(label), float) else label for label in every)
        scale = _declared_scale(columns, every) or _observed_scale(every)
        places = (
            scale.places(every)
            if scale.declared or scale.labels.dtype == object
            else np.searchsorted(scale.labels, every.astype(float))
        )
    if scale.labels.dtype.kind == "f" and np.isinf(scale.labels).any():
        raise AgreementError("The ratings hold an infinite score. Correct it, or make it missing.")
    if places is None:
        return scale, [column.codes for column in columns]
    return scale, translate_each(columns, places, scale.size)


def _on_common_codes(columns: Sequence[Column]) -> list[Column]:
    """Value labels hold for all the raters, or else, where a code in use has none, the codes are the ratings."""
    scales = [column.scale if column.scale and column.scale.values is not None else None for column in columns]
    common, names = common_scale([(column.name, scale) for column, scale in zip(columns, scales, strict=True) if scale])
    coded = [
        column if scale is None else column.relabelled(np.asarray(scale.values).tolist())
        for column, scale in zip(columns, scales, strict=True)
    ]
    places = [common.places(names.get(loose_key(label), label) for label in column.labels) for column in coded]
    if any((found < 0).any() for found in places):
        return [column.keeping(column.used) for column in coded]
    return [
        Column(column.name, translate(column.codes, found, common.size), common.labels, common)
        for column, found in zip(coded, places, strict=True)
    ]


def _declared_scale(columns: Sequence[Column], labels: Array) -> Scale | None:
    """The scale that the columns' own types declare, if one of them has every label and none contradicts it."""
    declared = [column.scale for column in columns if column.scale is not None]
    if not declared:
        return None
    longest = max(declared, key=lambda scale: (scale.size, scale.ordered))
    if (longest.places(labels) < 0).any():
        return None
    agree = all((np.diff(longest.places(scale.labels)) > 0).all() for scale in declared if scale.ordered)
    if (longest.ordered and agree) or longest.values is not None:
        return longest
    return replace(_observed_scale(longest.labels), declared=True)


def _observed_scale(labels: Array) -> Scale:
    distinct = label_array(dict.fromkeys(labels))
    values = numeric_values(distinct)
    if values is None:
        # Sorted only so that results do not depend on the order of the rows.
        return Scale(label_array(sorted(distinct, key=show)))
    if np.abs(values).max(initial=0) >= EXACT_IN_FLOAT and any(map(is_too_long_for_float, distinct)):
        return Scale(label_array(sorted(distinct, key=loose_key)), ordered=True)
    if any(issubclass(kind, str | bool) for kind in set(map(type, distinct))):
        return Scale(distinct[np.argsort(values)], ordered=True)
    return Scale(np.sort(values), ordered=True)


def far_off(codes: Floats, used: Bools) -> Bools:
    """Which of the ascending codes lie apart from the evenly spaced run that is most in use, as 99 does from 1 to 5."""
    if len(codes) < 3:
        return np.zeros(len(codes), dtype=bool)
    steps = np.diff(codes)
    runs = np.concatenate(([0], np.cumsum(steps > _LONGEST_STEP * median_low(steps))))
    main = np.lexsort((np.abs(codes), -np.bincount(runs, used)[runs]))[0]
    return np.asarray(runs != runs[main])


def common_scale(scales: Sequence[tuple[str, Scale]]) -> tuple[Scale, dict[float, Any]]:
    """One scale from those of several named columns, and the label of each code."""
    by_code: dict[float, tuple[str, float, Any]] = {}
    by_label: dict[Any, tuple[str, float, Any]] = {}
    for name, scale in scales:
        for code, label in zip(np.asarray(scale.values).tolist(), scale.labels, strict=True):
            meaning = name, code, label
            for other, its_code, its_label in (
                by_code.setdefault(code, meaning),
                by_label.setdefault(loose_key(label), meaning),
            ):
                if (its_code, loose_key(its_label)) != (code, loose_key(label)):
                    raise AgreementError(
                        f"The raters' value labels differ: {show(its_code)} means {quote(its_label)} in column "
                        f"{quote(other)}, but {show(code)} means {quote(label)} in column {quote(name)}. Give these "
                        "columns the same value labels, or choose columns that are on one scale with `raters`."
                    )
    names = {code: by_code[code][2] for code in sorted(by_code)}
    codes, ordered = np.array(list(names), dtype=float), all(scale.ordered for _, scale in scales)
    # Codes in no order are no scores. They stay only while one of them has yet to be questioned as a gap.
    keeps_codes = ordered or far_off(codes, np.ones(len(codes), dtype=bool)).any()
    return Scale(label_array(names.values()), True, ordered, codes if keeps_codes else None), names
