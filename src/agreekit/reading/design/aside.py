"""Columns that plainly hold no ratings, whatever the table's shape."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from agreekit.reading.cells.lists import holds_lists, holds_marks, holds_records
from agreekit.reading.cells.numerals import QUANTITY
from agreekit.reading.columns import SAMPLED_LABELS, Column, other_columns
from agreekit.reading.design.likeness import fits_in, shared_share
from agreekit.reading.texts import are_long
from agreekit.reading.words import family, suggests

_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,9}\.? \d\d?,? \d{4}|\d\d?:\d\d(:\d\d)?)([T ].*)?\s*"
)
SHORTEST_COUNTER = 6
_MOST_LONG_LABELS = 100
SHORTEST_SERIES = 10
CONSTANT = "the same text throughout"
NESTED = "nested records"
FREE_TEXT = "free text"
DATES = "dates or times"


def plain_asides(columns: Sequence[Column]) -> dict[str, str]:
    """The columns that hold no ratings, by name, each with what it holds."""
    in_series = in_a_series(columns)
    aside = {column.name: why for column in columns if (why := _by_itself(column, id(column) in in_series))}
    rest = [column for column in columns if column.name not in aside]
    for column in list(rest):
        stands_alone = id(column) not in in_series or suggests(column.name, "remark") or _is_prose(column)
        if stands_alone and (why := _beside_others(column, other_columns(rest[:51], [column]))):
            aside[column.name] = why
            rest = other_columns(rest, [column])
    return aside


def best_ids(aside: Mapping[str, str]) -> str | None:
    ids = [name for name, why in aside.items() if why == "ids"]
    return max(ids, key=lambda name: (suggests(name, "id"), suggests(name, "thing", "person")), default=None)


def _is_prose(column: Column) -> bool:
    if column.labels.dtype != object:
        return False
    is_varied = 2 * len(column.labels) > column.filled_count or len(column.labels) > _MOST_LONG_LABELS
    if not is_varied or holds_lists(column):
        return False
    return are_long(column.labels)


def in_a_series(columns: Sequence[Column]) -> set[int]:
    """The ids of the columns whose names run in a series, as raters' do."""
    families = [family(column.name) for column in columns]
    sizes = Counter(families)
    return {id(column) for column, name in zip(columns, families, strict=True) if name is not None and sizes[name] > 1}


def _by_itself(column: Column, is_in_series: bool) -> str | None:
    if not column.filled_count:
        return "empty"
    if holds_records(column):
        return None if holds_marks(column) else NESTED
    if column.labels.dtype == object and not (is_in_series and not column.is_distinct) and holds_dates(column):
        return DATES
    if not column.is_distinct:
        return None
    if suggests(column.name, "row number") and rises(column):
        return "row numbers"
    if suggests(column.name, "id") or (
        suggests(column.name, "thing", "person")
        and rises(column)
        and (counts_rows(column) or len(column.labels) >= SHORTEST_COUNTER)
    ):
        return "ids"
    return None


def holds_dates(column: Column) -> bool:
    labels = column.labels[:SAMPLED_LABELS]
    dates = sum(
        isinstance(label, datetime.date | datetime.time | datetime.timedelta) or bool(_DATE.fullmatch(str(label)))
        for label in labels
    )
    return dates >= 0.8 * len(labels)


def rises(column: Column) -> bool:
    if (column.numbers[:100] % 1).any():
        return False
    values = column.values()[column.filled]
    return bool((values % 1 == 0).all() and (np.diff(values) > 0).all())


def counts_rows(column: Column) -> bool:
    return bool((np.diff(column.values()[column.filled]) == 1).all())


def _beside_others(column: Column, others: list[Column]) -> str | None:
    if not others:
        return None
    filled = column.filled_count
    if column.is_numeric:
        if not column.is_distinct or (column.numbers != np.floor(column.numbers)).any():
            return None
        shared = shared_share(column, others)
        # One judge's ranks may count the rows too, but then the others use the same numbers, once each.
        if (
            filled >= SHORTEST_COUNTER
            and counts_rows(column)
            and not (shared == 1 and all(other.is_distinct for other in others))
        ):
            return "ids"
        in_series = filled >= SHORTEST_SERIES and (rises(column) or np.ptp(column.numbers) == filled - 1)
        if in_series and shared < 0.5 and not any(other.is_distinct and other.is_numeric for other in others):
            return "ids"
        return "ids" if suggests(column.name, "thing", "person") and not fits_in(column, others) else None
    if _is_prose(column) and len(column.labels) > _MOST_LONG_LABELS and shared_share(column, others) < 0.2:
        return FREE_TEXT
    if (
        holds_lists(column)
        or shared_share(column, others) >= 0.2
        or all(QUANTITY.fullmatch(str(label)) for label in column.labels[:20])
    ):
        return None
    if suggests(column.name, "remark") and not suggests(column.name, "rating"):
        return "comments"
    if _is_prose(column):
        return FREE_TEXT
    if column.is_distinct and (suggests(column.name, "thing", "person") or 2 * filled > max(4, len(column.codes))):
        return "ids"
    return CONSTANT if len(column.labels) == 1 and len(others) > 1 else None
