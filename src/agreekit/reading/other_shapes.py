"""Long tables, counts and cross tables that were given as if they were wide."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from agreekit.data.labels import loose_key
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.likeness import SAMPLED_LABELS, fits_in
from agreekit.reading.names import suggests
from agreekit.text import option, quote, shape_option


def refuse_counts(columns: Sequence[Column]) -> None:
    if (
        len(columns) < 2
        or len(columns[0].codes) < 5
        or not all(column.is_numeric and np.nanmin(column.numbers) >= 0 for column in columns)
    ):
        return
    totals = sum(np.nan_to_num(column.values()[:SAMPLED_LABELS]) for column in columns)
    has_zeros = any((column.numbers == 0).any() or not column.filled.all() for column in columns)
    if np.ptp(totals) == 0 and (total := np.max(totals)) >= 2 and has_zeros and len(columns[0].labels) > 1:
        raise AgreementError(
            f"Every row adds up to {total:g}, so these look like counts per category. Read them with "
            f"{shape_option('counts')}, or, if each column is a rater after all, name them with {option('raters')}."
        )


def refuse_frequency_list(columns: Sequence[Column]) -> None:
    """Leaving such a column out, as one would any other, would count each kind of subject once."""
    for column in columns:
        if column.is_numeric and suggests(column.name, "frequency"):
            raise AgreementError(
                f"{quote(column.name)} seems to say how many subjects each row stands for. Give each subject a row, "
                f"or lay two raters out as a cross table and read it with {shape_option('crosstab')}. If each row is "
                f"one subject after all, name the raters with {option('raters')}."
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


def refuse_long_table(columns: Sequence[Column], kin: set[int]) -> None:
    repeated = [column for column in columns if not column.is_distinct][:12]
    if len(columns) < 3:
        return
    # Among many columns some pair will fit by accident, and the doubts about single columns say more.
    free = [column for column in repeated if id(column) not in kin and not suggests(column.name, "covariate")]
    pairs = combinations(
        [column for column in free if not _agrees_with_another(column, columns)] if len(columns) <= 5 else [], 2
    )
    found = _long_by_names(repeated, columns) or next(filter(None, map(_long_by_layout, pairs)), None)
    if found:
        subject, rater = found
        rest = other_columns(columns, found)
        rating = next((column for column in rest if suggests(column.name, "rating")), rest[-1])
        raise AgreementError(
            "This looks like a long table, with one rating in each row. Say which column is which, for example "
            f"{option('subject', subject.name)} {option('rater', rater.name)} {option('rating', rating.name)}. "
            f"If each column is a rater after all, name them with {option('raters')}."
        )


def _agrees_with_another(column: Column, columns: Sequence[Column]) -> bool:
    """Raters use the same labels, and agree well beyond chance. An id agrees with nothing."""
    others = other_columns(columns, [column])
    if sum(set(other.labels) == set(column.labels) for other in others) > 1:
        return True
    by_chance = ((column.uses / column.uses.sum()) ** 2).sum()
    meetings = (((column.values() == other.values()).sum(), (column.filled & other.filled).sum()) for other in others)
    return any(both > 12 and same / both > 0.25 + 0.75 * by_chance for same, both in meetings)


def _long_by_names(repeated: Sequence[Column], columns: Sequence[Column]) -> tuple[Column, Column] | None:
    rater = next((column for column in repeated if suggests(column.name, "rater")), None)
    if rater is None:
        return None
    others = other_columns(repeated, [rater])
    subject = next((column for column in others if suggests(column.name, "id", "subject")), None)
    if any(suggests(column.name, "rating") for column in columns):
        subject = subject or max(others, key=lambda column: len(column.labels), default=None)
    elif subject and all(fits_in(one, other_columns(columns, [subject, rater])) for one in (subject, rater)):
        # A patient and a judge can be raters too, so on the others' scale the layout has to decide.
        return _long_by_layout((subject, rater))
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
