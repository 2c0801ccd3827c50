"""Readings of tables that count: counts per category, cross tables, and rows with frequencies."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit.arrays import Floats
from agreekit.data.labels import loose_key
from agreekit.errors import AgreementError
from agreekit.notices import Remedy
from agreekit.reading.columns import Column, by_row, other_columns
from agreekit.reading.detect.aside import best_ids, plain_asides
from agreekit.reading.detect.keys import key_set
from agreekit.reading.detect.likeness import blocks, shared_share, unlike
from agreekit.reading.detect.reading import Reading, View, named
from agreekit.reading.detect.series import series_in
from agreekit.reading.shapes.count_cells import heads_gaps
from agreekit.reading.shapes.placing import free_columns
from agreekit.reading.words import family, is_made_up, suggests
from agreekit.text import count, quote

_FEW_ROWS = 5
# Raters' sums vary more than their columns do together. The sums of counts vary far less.
_STEADY_SUMS, _STANDARD_ERRORS = 0.6, 2.5
_USUAL_SHARE = 0.75
_MOST_LABELS = 30


def _as_counts(columns: Sequence[Column]) -> Floats | None:
    """Columns x rows, if every cell could be a count."""
    if not columns or not _could_be_counts(np.concatenate([column.numbers for column in columns])):
        return None
    return _filled_with_zeros(columns)


def _could_be_counts(numbers: Floats) -> bool:
    return not np.count_nonzero(numbers != np.abs(np.floor(numbers)))


def _filled_with_zeros(columns: Sequence[Column]) -> Floats:
    numbers = np.concatenate([column.numbers for column in columns])
    return by_row(columns, numbers if np.isfinite(numbers).all() else np.nan_to_num(numbers), 0)


def counts_readings(view: View) -> list[Reading]:
    # Among other capitals, N is a category.
    lettered = [column.name for column in view.rest if len(column.name) == 1 and column.name.isupper()]
    columns = [
        column
        for column in view.rest
        if column.is_numeric
        and (column.name in lettered[:-1] or not suggests(column.name, "summary", "covariate", "id", "frequency"))
    ]
    columns = [column for column in columns if _could_be_counts(column.numbers)]
    counts = _as_counts(columns)
    if counts is None or view.table.rows < _FEW_ROWS or any(series.worded for series in series_in(columns)):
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
    others = [column for column in other_columns(view.rest, columns) if not suggests(column.name, "summary")]
    doubts = [finding] * bool(np.ptp(totals) or view.table.rows == _FEW_ROWS or others)
    ignore = [
        column.name
        for column in other_columns(view.rest, columns)
        if not (suggests(column.name, "summary") and np.array_equal(column.values(), totals))
    ]
    found = view.again(counts=True, **({"ignore": ignore} if ignore else {}))
    objection = (finding, frozenset(column.name for column in columns))
    return [
        replace(one.doubted(*doubts), merit=2.0 if series_in(others) else 3.5, objection=objection) for one in found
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
    """Finds the columns that are no categories."""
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
    even = bool(aside) and len(columns) > 1 and np.ptp(_filled_with_zeros(columns).sum(axis=0)) == 0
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
            raise AgreementError(
                f"{quote(column.name)} does not look like a category's counts.",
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
    doubts = (finding,) * (heads.is_numeric and suggests(heads.name, "id", "thing", "person"))
    objection = (finding, frozenset(table.names))
    return [replace(reading.doubted(*doubts), merit=4.5, objection=objection) for reading in view.again(crosstab=True)]


def _is_tabulated(raters: Sequence[Column], frequencies: Column) -> bool:
    """Whether the rows are ordered as programs count them up: grouped by one rater, or the commonest first."""
    if len(frequencies.codes) <= _FEW_ROWS:
        return False
    for rater in (raters[0], raters[-1]):
        runs = np.count_nonzero(np.diff(rater.codes.astype(np.int64))) + 1
        if 1 < runs == len(np.unique(rater.codes)) <= 0.7 * len(rater.codes):
            return True
    counts = frequencies.values()
    return bool((np.diff(counts) <= 0).all() and np.ptp(counts) > 1)


def _may_count(view: View) -> list[Column]:
    """Numbers under "patients" or "cases" look like ids when no two are the same."""
    ids = [
        column
        for column in view.free
        if view.aside.get(column.name) == "ids"
        and column.is_numeric
        and not suggests(column.name, "id")
        and np.ptp(column.numbers) >= len(column.labels)
    ]
    columns = (view.rest[:1] + view.rest[-2:] if len(view.rest) > 2 else []) + ids
    return columns if 2 <= len(view.rest) <= 12 else []


def _strata(columns: Sequence[Column]) -> list[Column]:
    """The columns, such as a site, that split the tallies of two or more raters."""
    likely = [column for column in columns if not suggests(column.name, "covariate")]
    if not likely:
        return []
    raters = max(blocks(likely), key=lambda block: (len(block), len(series_in(block))))
    return other_columns(columns, raters) if len(raters) > 1 else []


def frequency_readings(view: View) -> list[Reading]:
    """Leaving such a column out, as one would any other, would count each kind of subject once."""
    found = []
    for column in _may_count(view):
        others = other_columns(view.rest, [column])
        if view.table.rows > math.prod(len(other.labels) + 1 for other in others):
            # Some rows must then have the same ratings.
            continue
        worded = suggests(column.name, "frequency") or loose_key(column.name) == "weight"
        if not column.is_numeric or not _could_be_counts(column.numbers) or suggests(column.name, "one rater"):
            continue
        strata = _strata(others) if worded or suggests(column.name, "thing", "person") else []
        raters = other_columns(others, strata)
        if any(unlike(raters[0], other) for other in raters) or any(len(one.labels) > _MOST_LABELS for one in others):
            continue
        if family(column.name) and len({family(column.name) == family(rater.name) for rater in raters}) > 1:
            # It is named like one rater, and another is not.
            continue
        if any(suggests(other.name, "rater", "id", "thing", "person") for other in raters) and not worded:
            continue
        # A gap counts as one more value here.
        keys = key_set([replace(other, labels=np.arange(len(other.labels) + 1)) for other in others])
        if keys.repeats:
            continue
        crossings = np.prod([float(len(other.labels)) for other in others])
        stands_out = shared_share(column, raters) < 0.7 or (keys.rows >= 7 and keys.rows >= 0.75 * crossings)
        is_evident = (
            worded
            or keys.is_evident()
            or (np.nanmin(column.numbers) <= max(1, np.nanmax(column.numbers) / 3) and _is_tabulated(raters, column))
            or (stands_out and keys.rows >= max(4, 0.6 * crossings))
        )
        if not (is_evident or np.nanmin(column.numbers) == 1):
            continue
        finding = (
            f"no two rows have the same ratings, so {quote(column.name)} may say how many subjects each stands for"
        )
        options = {"frequency": column.name, **view.picking("raters", raters)}
        found.append(
            view.reading(
                "frequencies",
                f"{named((rater.name for rater in raters), 'rater')} of "
                f"{count(np.nansum(column.values()), 'subject')}, counted in {quote(column.name)}",
                options,
                {"frequency": column.name, "raters": [rater.name for rater in raters]},
                {name: why for name, why in view.aside.items() if name != column.name}
                | {other.name: "splits the counts into groups" for other in strata},
                reasons={column.name: "counts the subjects with these ratings"},
                doubts=() if worded and keys.rows >= 3 and not view.aside and not strata else (finding,),
                merit=(3.2 if is_evident else 0.8) + worded + 1.5 * any(series.worded for series in series_in(raters)),
                objection=(finding, frozenset(other.name for other in view.rest)) if is_evident else None,
            )
        )
    return found
