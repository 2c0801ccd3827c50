"""Columns of ratings on their common scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Ints, code_type
from agreekit._util.text import count, listing, quote
from agreekit.data.labels import Marks, label_array, loose_key
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.cells.doubts import doubts_about_labels
from agreekit.reading.cells.spelling import Spelling, Where
from agreekit.reading.columns import Column, shared_scale

_MANY_VALUES = 10_000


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
    if layout.blank_as is not None:
        if blanks:
            notices.append(note("blanks-filled", f"Read {count(blanks, 'empty cell')} as {quote(layout.blank_as)}."))
        columns, blanks = [_filled(column, layout.blank_as) for column in columns], 0
    elif long and blanks and (layout.separator or layout.scale == "sets"):
        notices.append(note("empty-sets", f"Read {count(blanks, 'empty cell')} as a set with no label."))
        columns, blanks = [_filled(column, frozenset()) for column in columns], 0
    gap_words = _gap_words(columns, spelling)
    if unasked := [word for word in gap_words if loose_key(word) not in map(loose_key, layout.missing)]:
        remedy = Remedy("If that is a label, list the whole scale in", categories=...)
        notices.append(note("gap-word", f"Read {listing(map(quote, unasked))} as a gap.", remedy))
    columns, spelled = spelling.ratings(list(map(spelling.blanked, columns)) if spelling.gap_keys else columns, where)
    scale, codes = shared_scale(columns)
    if not spelling.categories:
        spelled += doubts_about_labels(scale, spelling)
        if blanks and spelling.typed and scale.size == 1 and not scale.declared:
            _refuse_ticks(scale.labels[0])
    return Labelled(scale, codes, (*notices, *spelled), gap_words, bool(blanks))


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
