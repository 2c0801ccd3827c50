"""Readings of tables that count: counts per category, and cross tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import quote
from agreekit.data.labels import loose_key
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.reading.columns import Column, by_row, other_columns
from agreekit.reading.design.aside import best_ids, plain_asides
from agreekit.reading.design.keys import key_set
from agreekit.reading.design.reading import Reading, View, further_roles_in_words, named
from agreekit.reading.design.series import series_in
from agreekit.reading.shapes.placing import free_columns
from agreekit.reading.shapes.tallies import heads_gaps
from agreekit.reading.words import is_made_up, suggests

_FEW_ROWS = 5
# Raters' sums vary more than their columns do together. The sums of counts vary far less.
_STEADY_SUMS, _STANDARD_ERRORS = 0.6, 2.5
_USUAL_SHARE = 0.75


def _as_counts(columns: Sequence[Column]) -> Floats | None:
    """Columns x rows with 0 for a gap, if every cell could be a count."""
    if not columns or not could_be_counts(numbers := np.concatenate([column.numbers for column in columns])):
        return None
    return by_row(columns, np.nan_to_num(numbers), 0)


def could_be_counts(numbers: Floats) -> bool:
    return not np.count_nonzero(numbers != np.abs(np.floor(numbers)))


def counts_readings(view: View) -> list[Reading]:
    # Counts are no labels to be recoded. Among them, a code for a gap is the header of a column.
    spelling = view.sheet.spelling
    has_gap_column = bool(view.layout.missing) and any(heads_gaps(column.name, spelling) for column in view.free)
    view = view.without("recode", "missing") if has_gap_column else view.without("recode")
    if (found := _counts_readings(view)) or view.layout.ignore is None:
        return found
    # Without one of its categories, a row no longer adds up to the same.
    whole = _counts_readings(view.without("ignore"))
    return [reading.doubted(reading.objection[0]) for reading in whole if reading.objection]


def _counts_readings(view: View) -> list[Reading]:
    # Among other capitals, N is a category.
    lettered = [column.name for column in view.rest if len(column.name) == 1 and column.name.isupper()]
    columns = [
        column
        for column in view.rest
        if column.is_numeric
        and (column.name in lettered[:-1] or not suggests(column.name, "summary", "covariate", "id", "frequency"))
    ]
    columns = [column for column in columns if could_be_counts(column.numbers)]
    counts = _as_counts(columns)
    if counts is None or view.table.rows < _FEW_ROWS or any(series.names_raters for series in series_in(columns)):
        return []
    # Other columns may stand on either side of the counts.
    spans = [(start, len(columns) - end) for start in range(3) for end in range(3) if len(columns) - end - start > 1]
    spans = [span for span in spans if _look_counted(counts[slice(*span)], len(spans) if span != spans[0] else 1)]
    if not spans:
        return []
    stated = [column.values() for column in view.rest if column.is_numeric]

    def is_exact(span: tuple[int, int]) -> bool:
        sums = counts[slice(*span)].sum(axis=0)
        return bool(np.ptp(sums) == 0) or any(np.array_equal(sums, total) for total in stated)

    start, end = max(spans, key=is_exact)
    totals, columns = counts[start:end].sum(axis=0), columns[start:end]
    finding = f"every row adds up to {totals[0]:g}" if np.ptp(totals) == 0 else "the rows add up to nearly the same"
    finding += ", as counts per category would"
    ignore = [
        column.name
        for column in other_columns(view.rest, columns)
        if not (suggests(column.name, "summary") and np.array_equal(column.values(), totals))
    ]
    others = [
        column
        for column in view.rest
        if column.name in ignore and (suggests(column.name, "frequency") or not suggests(column.name, "summary"))
    ]
    doubts = [finding] if np.ptp(totals) or view.table.rows == _FEW_ROWS or others else []
    ways: list[dict[str, Any]] = [{}]
    for column in others:
        if suggests(column.name, "variable") and view.layout.variable is None:
            ways = [{**way, **role} for way in ways for role in ({"variable": column.name}, {})]
        elif suggests(column.name, "frequency") and column.is_numeric and not key_set(columns).repeats:
            ways = [{**way, **role} for way in ways for role in ({"frequency": column.name}, {})]
    objection = (finding, frozenset(column.name for column in columns))
    return [
        replace(
            one.doubted(*doubts),
            description=one.description + further_roles_in_words(roles),
            reasons=dict.fromkeys(ignore, "not among the counts") | dict(one.reasons),
            merit=(2.0 if series_in(others) else 3.5) + 0.1 * len(roles),
            objection=objection,
        )
        for roles in ways
        for one in view.again(
            counts=True, **roles, ignore=[name for name in ignore if name not in roles.values()] or None
        )
    ]


def _look_counted(counts: Floats, tried: int) -> bool:
    if counts.min() > 0:
        return False
    totals, variances = counts.sum(axis=0), counts.var(axis=1)
    spread = variances.sum()
    if totals.var() >= _STEADY_SUMS * spread or totals.max() < 2 or (tried > 1 and not variances[[0, -1]].all()):
        return False
    are_ranks = len(counts) > 2 and (np.diff(np.sort(counts, axis=0), axis=0) == 1).all()
    if are_ranks:
        return False
    if np.ptp(totals) == 0:
        return tried == 1 or len(totals) > _FEW_ROWS
    steadiness = min(_STEADY_SUMS, np.exp(-(_STANDARD_ERRORS + np.log(tried)) * np.sqrt(2 / len(totals))))
    usual = np.median(totals)
    if tried == 1 and usual > 1 and (np.mean(totals == usual) >= _USUAL_SHARE or np.ptp(totals) == 1):
        # A few subjects lack a rating.
        steadiness = _STEADY_SUMS
    is_long_enough = tried == 1 or len(totals) > _FEW_ROWS
    return bool(counts.max() > 1 and is_long_enough and totals.var() < steadiness * spread)


def declared_counts(view: View) -> list[Reading]:
    """The reading of a table that the user called counts, without the columns that are no categories."""
    spelling, table = view.sheet.spelling, view.table
    columns = free_columns(table, view.layout)
    aside = {}
    if table.named or view.sheet.typed:
        aside = {column.name: "missing ratings" for column in columns if heads_gaps(column.name, spelling)}
        columns = [column for column in columns if column.name not in aside]
        aside |= _beside_counts(columns)
        columns = [column for column in columns if column.name not in aside]
    if table.named and (counts := _as_counts(columns)) is not None:
        halves = np.flatnonzero((counts == counts.sum(axis=0) / 2).all(axis=1)).tolist() if len(columns) > 2 else []
        for place in halves:
            # Under another name than "total", chance must be no explanation.
            if suggests(columns[place].name, "summary") or (table.rows > 3 and np.ptp(counts, axis=1).any()):
                aside[columns.pop(place).name], counts = "totals", np.delete(counts, place, axis=0)
                break
        if view.layout.categories is None:
            _refuse_other_columns(columns, counts)
    ids = best_ids(aside) if view.layout.subject is None else None
    roles = (
        {"subject": [ids]}
        if ids is not None and view.sheet.table.find(ids).is_distinct and view.sheet.table.find(ids).filled.all()
        else {}
    )
    description = f"a row per subject, with counts of {named((column.name for column in columns), 'label')}"
    return [
        view.reading(
            "counts", description, {}, roles, aside, reasons={column.name: "counts a category" for column in columns}
        )
    ]


def _beside_counts(columns: list[Column]) -> dict[str, str]:
    names = {loose_key(column.name) for column in columns}
    aside = plain_asides(columns)
    even = bool(aside) and len(columns) > 1 and np.ptp(sum(np.nan_to_num(one.values()) for one in columns)) == 0
    by_name = {column.name: column for column in columns}

    def is_category(column: Column, why: str) -> bool:
        """A named column of blanks is a category that nobody used, and counts may happen to rise like row numbers."""
        if why == "empty":
            return not is_made_up(column.name)
        return column.is_numeric and (even or (why == "row numbers" and bool(names & {"yes", "y"})))

    return {name: why for name, why in aside.items() if not is_category(by_name[name], why)}


def _refuse_other_columns(columns: Sequence[Column], counts: Floats) -> None:
    totals = counts.sum(axis=0)
    several, is_uneven = len(columns) > 2 and len(totals) > 3, np.ptp(totals) > 0
    summaries = [
        (column, 2 * own) for column, own in zip(columns, counts, strict=True) if suggests(column.name, "summary")
    ]
    for column, own in zip(columns, counts, strict=True):
        rest = totals - own
        spoils_even_totals = several and is_uneven and rest[0] > 0 and (rest == rest[0]).all()
        dwarfs_the_rest = (
            several and len(column.labels) > 8 and own.min() > rest.max() and 2 * len(column.labels) > len(own)
        )
        misses_total = any(
            other is not column and own.any() and np.array_equal(doubled, rest) for other, doubled in summaries
        )
        if (
            suggests(column.name, "id")
            or misses_total
            or (is_uneven and loose_key(column.name) == "age")
            or spoils_even_totals
            or dwarfs_the_rest
        ):
            counting = Remedy("If it says how many subjects a row stands for, add", frequency=column.name)
            raise AgreementError(
                f"{quote(column.name)} does not look like a category's counts.",
                *([counting] if suggests(column.name, "frequency") else []),
                Remedy("To leave it out, add", ignore=column.name),
                Remedy("If it is a category, list all of them in", categories=...),
                code="not-a-category",
            )


def crosstab_readings(view: View) -> list[Reading]:
    table = view.table
    heads, rest = (table.columns[0], table.columns[1:]) if table.index is None else (table.index, table.columns)
    names = {loose_key(column.name) for column in rest}
    if not (
        heads.is_distinct and 2 <= len(heads.labels) <= len(rest) + 2 and all(column.is_numeric for column in rest)
    ):
        return []
    if sum(loose_key(label) in names for label in heads.labels) < max(2, len(heads.labels) - 1):
        return []
    finding = "rows and columns have the same labels, as in a cross table"
    # Subjects 1, 2, 3 and raters 1, 2, 3 have the same labels too.
    doubts = [finding] if heads.is_numeric and suggests(heads.name, "id", "thing", "person") else []
    objection = (finding, frozenset(table.names))
    return [replace(reading.doubted(*doubts), merit=4.5, objection=objection) for reading in view.again(crosstab=True)]
