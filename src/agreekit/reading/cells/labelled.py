"""Columns of ratings on their common scale, and doubts about labels that look like gaps or like each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Ints, code_type
from agreekit._util.text import count, listing, quote
from agreekit.data.labels import MISSING_WORDS, Listed, Marks, label_array, loose_key
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.lists import with_lists
from agreekit.reading.cells.numerals import QUANTITY
from agreekit.reading.cells.positions import are_tags
from agreekit.reading.cells.spelling import Spelling, Where
from agreekit.reading.columns import Column, shared_scale

_MANY_VALUES = 10_000
_LIKE_GAPS = frozenset({"null", "?", "??", "-", "--", "n.a.", "n.a", "missing"})
_GAP_CODES = frozenset({9, 77, 88, 97, 98, 99, 777, 888, 998, 999, 9999, -1, -9, -88, -99, -999, -9999})
_MANY_LABELS = 10_000
_SET_MARKS = ";|,+"
_FEW_QUANTITIES = 10
_SHORT_SCALE = 6

NO_LABELS = "[]"


@dataclass(frozen=True)
class Labelled:
    scale: Scale
    codes: list[Ints]
    notices: tuple[Notice, ...] = ()
    # The words, such as NA, that were taken for gaps, and whether any cell was empty.
    gap_words: tuple[str, ...] = ()
    has_blanks: bool = False


def labelled(
    columns: Sequence[Column], spelling: Spelling, where: Where = lambda *_: "the ratings", long: bool = False
) -> Labelled:
    """In a `long` table a cell exists only because somebody rated, so there an empty cell is the empty set."""
    layout, notices = spelling.layout, []
    columns = list(map(spelling.recoded, columns)) if layout.recode else columns
    if len(columns) == 1 and len(columns[0].labels) and isinstance(columns[0].labels[0], Marks):
        # A tool's reader made these, so they have no spellings to tidy.
        return Labelled(Scale(columns[0].labels), [columns[0].codes])
    counts_blanks = spelling.typed or long or layout.blank_as is not None
    blanks = sum(int(np.count_nonzero(~column.filled)) for column in columns) if counts_blanks else 0
    if layout.blank_as is not None and layout.blank_as in layout.gap_codes:
        blanks = 0
    elif blanks and layout.has_sets and (layout.blank_as == NO_LABELS or (long and layout.blank_as is None)):
        notices.append(note("empty-sets", f"Read {count(blanks, 'empty cell')} as a set with no label."))
        columns, blanks = [_filled(column, frozenset()) for column in columns], 0
    elif blanks and layout.blank_as == "":
        raise AgreementError(f"`blank_as` needs a label. Among sets of labels, {NO_LABELS} is the empty set.")
    elif blanks and layout.blank_as is not None:
        notices.append(note("blanks-filled", f"Read {count(blanks, 'empty cell')} as {quote(layout.blank_as)}."))
        columns, blanks = [_filled(column, layout.blank_as) for column in columns], 0
    elif blanks and long and spelling.typed and layout.scale is None:
        _refuse_blanks_among_lists(columns, blanks)
    gap_words = _gap_words(columns, spelling)
    if unasked := [word for word in gap_words if loose_key(word) not in map(loose_key, layout.missing)]:
        remedy = Remedy("If that is a label, list the whole scale in", categories=...)
        notices.append(note("gap-word", f"Read {listing(map(quote, unasked))} as a gap.", remedy))
    columns, spelled = spelling.ratings(list(map(spelling.blanked, columns)) if spelling.gap_keys else columns, where)
    scale, codes = shared_scale(columns)
    if not spelling.categories:
        spelled += _doubts_about_labels(scale, spelling)
        if blanks and spelling.typed and scale.size == 1 and not scale.declared:
            _refuse_ticks(scale.labels[0])
    return Labelled(scale, codes, (*notices, *spelled), gap_words, bool(blanks))


def _refuse_blanks_among_lists(columns: Sequence[Column], blanks: int) -> None:
    """A program that writes lists as text but never an empty one may have left those cells empty."""
    lists = [
        label
        for column in columns
        if column.labels.dtype == object and all(isinstance(label, str) for label in column.labels)
        for label in with_lists(column).labels
        if isinstance(label, Listed)
    ]
    if lists and all(lists) and max(map(len, lists)) > 1:
        raise AgreementError(
            f"The ratings are lists, and {count(blanks, 'cell')} without one may mean that no label applies.",
            Remedy("If they do, add", scale="sets"),
            Remedy("If they are gaps, add", blank_as="NA", missing="NA"),
            code="empty-lists",
        )


def _filled(column: Column, label: Any) -> Column:
    if column.filled.all():
        return column
    labels = label_array([*column.labels.tolist(), label])
    return Column(column.name, column.codes.astype(code_type(len(labels))), labels).relabelled(labels)


def _gap_words(columns: Sequence[Column], spelling: Spelling) -> tuple[str, ...]:
    if not spelling.typed:
        return ()
    words = (word for column in columns for word in column.labels[np.isnan(column.numbers)] if isinstance(word, str))
    return tuple(
        dict.fromkeys(word.strip() for word in words if loose_key(word) in spelling.gap_keys and loose_key(word))
    )


def _refuse_ticks(label: Any) -> None:
    opposite = {"no": "yes", 0: 1}.get(loose_key(label), "no" if isinstance(label, str) else 0)
    raise AgreementError(
        f"Every rating is {quote(label)}, and the other cells are empty, as in a sheet of ticks.",
        Remedy("If an empty cell is an answer too, name it, as in", blank_as=opposite),
        Remedy("If it is a gap, list the whole scale in", categories=...),
        code="ticks",
    )


def unsorted_measurements(array: Array) -> Labelled | None:
    """Subjects x raters of very many distinct numbers, which quadratic weights can use without sorting them."""
    if type(array) is not np.ndarray or array.dtype != np.float64 or array.size < _MANY_VALUES:
        return None
    # A glance spares a table of labels the longer look.
    if any(len(np.unique(array.flat[: 2 * wanted])) < wanted for wanted in (_MANY_VALUES // 100, _MANY_VALUES)):
        return None
    cells = array.T.flatten()
    present = np.isfinite(cells)
    values = cells if present.all() else cells[present]
    if np.isinf(cells[~present]).any():
        return None
    codes = np.cumsum(present, dtype=code_type(len(cells)))
    codes -= 1
    codes[~present] = len(values)
    return Labelled(Scale(values, ordered=True, unsorted=True), [codes.reshape(array.T.shape)])


def unsorted_columns(columns: Sequence[Column], spelling: Spelling) -> Labelled | None:
    changes_cells = {"missing", "recode", "blank_as", "categories", "separator"} & set(spelling.layout.given())
    if changes_cells or not all(
        column.labels.dtype == np.float64 and len(column.labels) > _MANY_VALUES for column in columns
    ):
        return None
    found = unsorted_measurements(np.stack([column.values() for column in columns]).T)
    return found and replace(found, codes=list(found.codes[0]))


def _doubts_about_labels(scale: Scale, spelling: Spelling) -> list[Notice]:
    """For a scale whose labels the user has not listed."""
    if scale.numbers is not None or scale.values is not None:
        return _stray_codes(scale, spelling) if scale.values is not None or not scale.declared else []
    if scale.declared:
        return []
    words = [label for label in scale.labels if isinstance(label, str)]
    if spelling.layout.scale in (None, "sets"):
        _refuse_unsplit_sets(words)
    notices = []
    if spelling.layout.scale is None and are_tags(scale.labels):
        sentence = (
            "The ratings are BIO tags. Compared token by token, the many tokens outside any span count as agreement."
        )
        as_spans = Remedy(
            "To compare the spans, name each text's id in `subject` and read the table with", segments="tags"
        )
        notices.append(
            warning("tags-as-labels", sentence, as_spans, Remedy("To keep the tokens, add", scale="nominal"))
        )
    suspects = (_LIKE_GAPS | MISSING_WORDS) - ({"-", "--"} if "+" in words else set())
    if gaps := [word for word in words if loose_key(word) in suspects and word != spelling.layout.blank_as]:
        notices.append(
            _perhaps_gaps(
                "label-like-gap", f"The rating {listing(map(quote, gaps))} looks like a gap.", gaps, spelling, "nominal"
            )
        )
    alike = Counter(map(loose_key, words))
    if twins := [word for word in words if alike[loose_key(word)] > 1]:
        notices.append(
            warning(
                "labels-alike",
                f"Counted {listing(map(quote, twins))} as {count(len(twins), 'different label')}, though they differ "
                "only in case, spacing or form.",
                Remedy("To count them as one, use", recode=...),
            )
        )
    if len(words) > _FEW_QUANTITIES and spelling.layout.scale != "nominal" and all(map(QUANTITY.fullmatch, words)):
        raise AgreementError(
            f"Ratings such as {quote(words[0])} hold a unit or a letter, so they cannot be compared as numbers. "
            "Take the unit out of the cells.",
            Remedy("If they are names of categories, add", scale="nominal"),
            code="units-in-cells",
        )
    return notices


def _stray_codes(scale: Scale, spelling: Spelling) -> list[Notice]:
    """A 99 among grades from 1 to 5 would swamp any weighted coefficient."""
    numbers = scale.numbers if scale.values is None else scale.values
    assert numbers is not None
    if scale.size >= _MANY_LABELS or _GAP_CODES.isdisjoint(numbers.tolist()):
        return []
    is_code = np.isin(numbers, list(_GAP_CODES))
    if not len(rest := numbers[~is_code]):
        return []
    room = max(2 * float(np.ptp(rest)), 4)
    if len(rest) > 1 and np.ptp(rest) <= _SHORT_SCALE and not (rest % 1).any():
        # On a short scale, two unused grades set a code apart, unless the grades themselves lie as far apart.
        room = max(2, float(np.diff(np.sort(rest)).max()))
    codes = [int(code) for code in numbers[is_code] if not rest.min() - room <= code <= rest.max() + room]
    if not codes:
        return []
    others = f"{rest.min():g} to {rest.max():g}" if len(rest) > 1 else f"{rest[0]:g}"
    finding = f"The rating {listing(codes)} lies far from the other ratings ({others})."
    return [_perhaps_gaps("gap-code", finding, codes, spelling, ...)]


def _perhaps_gaps(code: str, finding: str, labels: list[Any], spelling: Spelling, scale: Any) -> Notice:
    """It stops a file, in which gaps have to be typed, unless the user has said what kind of scale it has."""
    as_gap = Remedy("If it marks a gap, read the table with", missing=labels)
    if spelling.typed and spelling.layout.scale is None:
        as_rating = Remedy("If it is a real rating, name the kind of scale with", scale=scale)
        raise AgreementError(finding, as_gap, as_rating, code=code)
    return warning(code, f"{finding} It was counted as a rating.", as_gap)


def _refuse_unsplit_sets(words: list[str]) -> None:
    """A label such as "a;b" is a set if its parts turn up in other cells, alone or in other company."""
    for mark in _SET_MARKS:
        parts = {word: [part.strip() for part in word.split(mark)] for word in words[:2000]}
        uses = Counter(part for found in parts.values() for part in set(found))
        joined = [word for word, found in parts.items() if len(found) > 1 and all(found)]
        sets = [word for word in joined if all(uses[part] > 1 for part in parts[word])]
        if 2 * len(sets) > len(joined) or len(sets) > 2:
            raise AgreementError(
                f"Ratings such as {quote(sets[0])} seem to hold several labels each.",
                Remedy("To read them as sets of labels, add", separator=mark),
                Remedy("If each is one label, add", scale="nominal"),
                code="unsplit-sets",
            )
