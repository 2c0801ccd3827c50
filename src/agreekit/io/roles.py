"""Which columns of a wide table are raters. What is plainly something else is set aside; what is unclear stops."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from agreekit.errors import AgreementError
from agreekit.io.columns import Column
from agreekit.io.names import family, suggests
from agreekit.model.labels import loose_key
from agreekit.text import listing, option, quote, shape_option

_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}"
    r"|[^\W\d]{3,9}\.? \d\d?,? \d{4}|\d\d?:\d\d(:\d\d)?)([T ].*)?\s*"
)
_SAMPLED_LABELS = 2000
_SHORTEST_COUNTER = 6


@dataclass(frozen=True)
class Roles:
    """`rest` may be raters. `aside` says what each other column is."""

    rest: list[Column]
    subject: Column | None
    aside: list[tuple[Column, str]]

    def notes(self) -> list[str]:
        # A nameless empty column is only a trailing separator.
        shown = [
            f"{quote(column.name)} ({why})"
            for column, why in self.aside
            if why != "empty" or family(column.name) is not None
        ]
        return [f"Set aside {listing(shown, most=10)}."] if shown else []


def plain_roles(columns: Sequence[Column]) -> Roles:
    """Find the columns that are plainly not ratings, and the one among them that best identifies the subjects."""
    kin = _kin(columns)
    aside = [(column, why) for column in columns if (why := _by_itself(column, id(column) in kin))]
    rest = _others(columns, [column for column, _ in aside])
    for column in list(rest):
        if id(column) not in kin or suggests(column.name, "remark"):
            why = _beside_others(column, _others(rest, [column]))
            if why:
                aside.append((column, why))
                rest = _others(rest, [column])
    ids = [column for column, why in aside if why == "ids"]
    subject = max(ids, key=lambda column: (suggests(column.name, "id"), suggests(column.name, "subject")), default=None)
    return Roles(rest, subject, aside)


def _others(columns: Sequence[Column], left_out: Sequence[Column]) -> list[Column]:
    gone = {id(column) for column in left_out}
    return [column for column in columns if id(column) not in gone]


def _kin(columns: Sequence[Column]) -> set[int]:
    """The columns whose names run in a series, as raters' do."""
    families = [family(column.name) for column in columns]
    sizes = Counter(families)
    return {id(column) for column, name in zip(columns, families, strict=True) if name is not None and sizes[name] > 1}


def _by_itself(column: Column, has_kin: bool) -> str | None:
    if not column.uses.any():
        return "empty"
    if column.labels.dtype == object and not (has_kin and not column.is_distinct) and _holds_dates(column):
        return "dates or times"
    if not column.is_distinct:
        return None
    if suggests(column.name, "row number") and _rises(column):
        return "row numbers"
    if suggests(column.name, "id") or (suggests(column.name, "subject") and _rises(column)):
        return "ids"
    return None


def _holds_dates(column: Column) -> bool:
    labels = column.labels[:_SAMPLED_LABELS]
    dates = sum(
        isinstance(label, datetime.date | datetime.time | datetime.timedelta) or bool(_DATE.fullmatch(str(label)))
        for label in labels
    )
    return dates >= 0.8 * len(labels)


def _rises(column: Column) -> bool:
    values = column.values()[column.filled]
    return bool((values % 1 == 0).all() and (np.diff(values) > 0).all())


def _beside_others(column: Column, others: list[Column]) -> str | None:
    if not others:
        return None
    filled = int(column.uses.sum())
    if column.is_numeric:
        if not (column.is_distinct and (column.numbers % 1 == 0).all()):
            return None
        counts_rows = filled >= _SHORTEST_COUNTER and (np.ptp(column.numbers) == filled - 1 or _rises(column))
        # Ranks count the rows too, but then so do the other raters' ranks.
        if counts_rows and np.ptp(column.numbers) == filled - 1 and _shared_share(column, others) < 0.75:
            return "ids"
        named = suggests(column.name, "subject")
        return (
            "ids"
            if (named or counts_rows)
            and _shared_share(column, others) < 0.5
            and not any(other.is_distinct for other in others)
            else None
        )
    if _shared_share(column, others) >= 0.2:
        return None
    if suggests(column.name, "remark"):
        return "comments"
    wordy = np.mean([len(str(label)) for label in column.labels[:_SAMPLED_LABELS]]) > 25
    if column.is_distinct and filled >= 3 and not wordy and 2 * filled > len(column.codes):
        return "ids"
    if wordy and 2 * len(column.labels) > filled:
        return "free text"
    if column.is_distinct and suggests(column.name, "subject"):
        return "ids"
    return "the same text throughout" if len(column.labels) == 1 and len(others) > 1 else None


def _shared_share(column: Column, others: Sequence[Column]) -> float:
    """The share of a column's cells whose label some other column uses too."""
    pool: set[Any] = {loose_key(label) for other in others[:50] for label in other.labels[:_SAMPLED_LABELS]}
    shared = np.array([loose_key(label) in pool for label in column.labels[:_SAMPLED_LABELS]], dtype=bool)
    uses = column.uses[:_SAMPLED_LABELS]
    return float(uses[shared].sum() / max(1, uses.sum()))


def confirm_raters(columns: Sequence[Column]) -> None:
    """Stop unless every one of these columns looks like a rater on a common scale."""
    families = {family(column.name) for column in columns}
    series = next(iter(families)) if len(families) == 1 and len(columns) > 1 else None
    if series is None or not (series == "" or suggests(series, "rater")):
        _refuse_counts(columns)
    if series is not None:
        return
    _refuse_long_table(columns)
    doubtful = [(column, why) for column, why in zip(columns, _doubts(columns), strict=True) if why]
    if not doubtful:
        return
    first = doubtful[0][0]
    likely = [column.name for column in _others(columns, [column for column, _ in doubtful])]
    message = (
        "It is not clear which columns are raters: "
        f"{listing(f'{quote(column.name)} {why}' for column, why in doubtful)}. Name the raters with "
        f"{option('raters', likely if 1 < len(likely) <= 12 else None)}."
    )
    if suggests(first.name, "id", "subject"):
        message += (
            f" If equal ids are one subject, add {option('subject', first.name)}; if they are a group of subjects, "
            f"{option('cluster', first.name)}."
        )
    if len(columns) > 2:
        message += f" If each row is one rating, give {option('subject')}, {option('rater')} and {option('rating')}."
    raise AgreementError(message)


def _doubts(columns: Sequence[Column]) -> list[str | None]:
    numeric = [column for column in columns if column.is_numeric]
    mostly_numeric = 2 * len(numeric) > len(columns)
    usual = _usual_range(numeric) if len(numeric) > 2 else None
    usual_labels = np.median([len(column.labels) for column in columns] or [0])

    def doubt(column: Column) -> str | None:
        if suggests(column.name, "id"):
            return "looks like an id but repeats"
        if suggests(column.name, "covariate"):
            return "seems to describe the subject"
        if suggests(column.name, "summary"):
            return "seems to sum up the other columns"
        if len(columns) == 2:
            other = _others(columns, [column])[0]
            return "holds text beside numbers" if other.is_numeric and np.isnan(column.numbers).all() else None
        if not (column.is_numeric and mostly_numeric):
            return (
                None
                if _shared_share(column, _others(columns, [column])) >= 0.2
                else "has labels that no other column has"
            )
        if (
            usual is not None
            and column.uses[(column.numbers < usual[0]) | (column.numbers > usual[1])].sum() * 2 > column.uses.sum()
        ):
            return "has numbers in another range"
        if usual is None and _far_apart(column, _others(numeric, [column])[0]):
            return "has numbers in another range"
        return "has only a few values beside measurements" if len(column.labels) <= 3 and usual_labels > 20 else None

    return [doubt(column) for column in columns] if len(columns) > 1 else [None] * len(columns)


def _usual_range(numeric: Sequence[Column]) -> tuple[float, float]:
    """The middle column's range, with room on both sides."""
    low = float(np.median([np.nanmin(column.numbers) for column in numeric]))
    high = float(np.median([np.nanmax(column.numbers) for column in numeric]))
    room = (high - low) / 2 if high - low > 4 or (high - low) % 1 else 2.0
    return low - room, high + room


def _far_apart(column: Column, other: Column) -> bool:
    low, high = _usual_range([other])
    return bool(np.nanmin(column.numbers) > high or np.nanmax(column.numbers) < low)


def _refuse_counts(columns: Sequence[Column]) -> None:
    if (
        len(columns) < 2
        or len(columns[0].codes) < 5
        or not all(column.is_numeric and np.nanmin(column.numbers) >= 0 for column in columns)
    ):
        return
    totals = sum(np.nan_to_num(column.values()[:_SAMPLED_LABELS]) for column in columns)
    has_zeros = any((column.numbers == 0).any() or not column.filled.all() for column in columns)
    if np.ptp(totals) == 0 and (total := np.max(totals)) >= 2 and has_zeros and len(columns[0].labels) > 1:
        raise AgreementError(
            f"Every row adds up to {total:g}, so these look like counts per category. Read them with "
            f"{shape_option('counts')}, or, if each column is a rater after all, name them with {option('raters')}."
        )


def refuse_cross_table(columns: Sequence[Column], index: Column | None) -> None:
    heads, rest = (columns[0], columns[1:]) if index is None else (index, columns)
    names = {loose_key(column.name) for column in rest}
    if not (
        heads.is_distinct and 2 <= len(heads.labels) <= len(rest) + 2 and all(column.is_numeric for column in rest)
    ):
        return
    if sum(loose_key(label) in names for label in heads.labels) >= max(2, len(heads.labels) - 1):
        raise AgreementError(
            f"Rows and columns have the same labels, so this looks like a cross table. Read it with "
            f"{shape_option('crosstab')}, or, if each column is a rater after all, name them with {option('raters')}."
        )


def _refuse_long_table(columns: Sequence[Column]) -> None:
    repeated = [column for column in columns if not column.is_distinct][:12]
    if len(columns) < 3:
        return
    # Among many columns some pair will fit by accident, and the doubts about single columns say more.
    pairs = combinations(repeated if len(columns) <= 5 else [], 2)
    found = _long_by_names(repeated, columns) or next(filter(None, map(_long_by_layout, pairs)), None)
    if found:
        subject, rater = found
        rest = _others(columns, found)
        rating = next((column for column in rest if suggests(column.name, "rating")), rest[-1])
        raise AgreementError(
            "This looks like a long table, with one rating in each row. Say which column is which, for example "
            f"{option('subject', subject.name)} {option('rater', rater.name)} {option('rating', rating.name)}. "
            f"If each column is a rater after all, name them with {option('raters')}."
        )


def _long_by_names(repeated: Sequence[Column], columns: Sequence[Column]) -> tuple[Column, Column] | None:
    rater = next((column for column in repeated if suggests(column.name, "rater")), None)
    if rater is None:
        return None
    others = _others(repeated, [rater])
    subject = next((column for column in others if suggests(column.name, "id", "subject")), None)
    if subject is None and any(suggests(column.name, "rating") for column in columns):
        subject = max(others, key=lambda column: len(column.labels), default=None)
    return None if subject is None else (subject, rater)


def _long_by_layout(pair: tuple[Column, Column]) -> tuple[Column, Column] | None:
    """Two raters meet in the same pair of labels again and again; a subject and a rater meet once."""
    subject, rater = sorted(pair, key=lambda column: -len(column.labels))
    rows, crossings = len(subject.codes), len(subject.labels) * len(rater.labels)
    if rows < 6 or len(rater.labels) < 2 or rows < 1.5 * len(subject.labels) or crossings < 0.8 * rows:
        return None
    meetings = len(np.unique(subject.codes.astype(np.int64) * (len(rater.labels) + 1) + rater.codes))
    lopsided = len(subject.labels) >= 3 * len(rater.labels) and meetings >= 0.8 * rows
    crossed = meetings == rows >= max(8, 0.8 * crossings)
    return (subject, rater) if lopsided or crossed else None
