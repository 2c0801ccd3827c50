"""What counts and cross tables share: cells that count, and headers that are the scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints
from agreekit._util.text import listing, quote
from agreekit.data.labels import label_array, loose_key, numeric_values, tidy
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.reading.cells.numerals import respelled_numbers
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column, by_row
from agreekit.reading.layout import Layout
from agreekit.reading.source import Sheet

NOT_FOR_TALLIES = (
    "raters",
    "rater",
    "rating",
    "variable",
    "session",
    "replicates",
    "condition",
    "facet",
    "nested",
    "absent_as",
    "pattern",
    "feature",
    "raters_in_rows",
    "subjects",
    "duplicates",
    "recode",
    "blank_as",
    "separator",
)


def heads_gaps(header: Any, spelling: Spelling) -> bool:
    """Whether a row or column counts missing ratings. pandas heads those with nan or <NA>."""
    return loose_key(header) in spelling.gap_keys | {"nan", "<na>"}


def counts_in(columns: Sequence[Column], sheet: Sheet) -> Ints:
    """Columns x rows. An empty cell is a count of zero."""
    if not columns:
        raise AgreementError("There are no ratings: no column holds counts.")
    columns = list(map(Spelling(Layout(), typed=True).blanked, columns))
    numbers = np.concatenate([_numbers_in(column, sheet) for column in columns])
    is_count = np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))
    ends = np.cumsum([len(column.labels) for column in columns])
    for wrong in np.flatnonzero(~is_count)[:1]:
        place = np.searchsorted(ends, wrong, side="right")
        column = columns[place]
        code = wrong - ends[place] + len(column.labels)
        raise AgreementError(
            f"Counts are whole numbers from 0 up, but column {quote(column.name)} has {quote(column.labels[code])} "
            f"in {sheet.table.where(column.codes == code)}."
        )
    limits.require(numbers.max(initial=0), limits.COUNT, "ratings in one cell", "Check that these are counts.")
    return by_row(columns, numbers.astype(np.int64), 0)


def _numbers_in(column: Column, sheet: Sheet) -> Floats:
    if column.labels.dtype != object:
        return column.numbers
    texts = [label for label in column.labels if isinstance(label, str)]
    # A count has no decimals, so the mark in 1,200 groups thousands.
    respelled = respelled_numbers(texts, sheet.layout.decimal or (None if sheet.semicolons else "."), sheet.semicolons)
    return np.array([respelled.get(*pair) for pair in zip(column.labels, column.numbers, strict=True)], dtype=float)


def scale_of_headers(headers: list[list[Any]] | None, size: int) -> tuple[Scale, list[Ints]]:
    """The scale that one or two lists of headers give, and where each header stands on it."""
    if headers is None:
        return Scale(np.arange(1, size + 1), declared=True, ordered=True, numbered=True), [np.arange(size)]
    for labels in headers:
        if len(set(map(loose_key, labels))) < len(labels):
            raise AgreementError(
                f"A category heads more than one row or column ({listing(labels, most=12)}). Add them up."
            )
    longest = max(headers, key=len)
    spelled = {
        loose_key(label): tidy(label) if isinstance(label, str) else label
        for labels in (*headers, longest)
        for label in labels
    }
    labels_in_order = label_array(spelled[key] for key in dict.fromkeys([*map(loose_key, longest), *spelled]))
    values = numeric_values(labels_in_order)
    if values is not None:
        scale = Scale(np.sort(values), declared=True, ordered=True)
    else:
        # Programs sort headers by the alphabet, so that order says nothing about the scale.
        words = [str(label) for label in labels_in_order]
        alphabetical = words in (sorted(words), sorted(words, key=str.casefold))
        scale = Scale(labels_in_order, declared=True, ordered=len(spelled) == len(longest) and not alphabetical)
    return scale, [scale.places(labels) for labels in headers]
