"""Readings in which a column says how many subjects a row stands for.

Leaving such a column out, as one would any other, would count each kind of subject once. So it is looked for in the
table as it was saved, whichever raters the options pick, and whichever columns or labels they merge or leave out.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from agreekit.data.labels import loose_key
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.detect.aside import best_ids
from agreekit.reading.detect.keys import KeySet, combined, determines, key_set
from agreekit.reading.detect.likeness import blocks, shared_share, unlike
from agreekit.reading.detect.reading import Reading, View, named
from agreekit.reading.detect.series import series_in
from agreekit.reading.detect.tallies import could_be_counts
from agreekit.reading.words import family, suggests
from agreekit.records import record
from agreekit.text import count, quote

_FEW_ROWS = 5
_MOST_LABELS = 30
# With more numbers than this, rows differ from each other because they are measurements.
_MOST_GRADES = 11
# Among more columns than this, only its name points to the one that counts.
_MOST_COLUMNS = 12
# A few tallies may be stacked in one table. With more repeats than that, a row is a subject.
_MOST_STACKED = 4


@record
class _Tally:
    """`strata` are the columns, such as a site, that split the counts of the `raters`."""

    column: Column
    raters: Sequence[Column]
    strata: Sequence[Column]
    finding: str
    is_evident: bool
    is_certain: bool
    merit: float


def frequency_readings(view: View) -> list[Reading]:
    picked = set(view.expected_raters)
    # The raters' names may be only parts of headers.
    with suppress(AgreementError):
        picked |= {column.name for column in view.table.select(view.layout.raters or ())}
    candidates = {
        column.name
        for column in view.free
        if (len(view.free) <= 2 * _MOST_COLUMNS or _is_named(column)) and column.name not in picked
    }
    if not candidates:
        return []
    saved = view.without("raters", "ignore", "variable", "session", "cluster", "recode", "missing")
    tallies = (_tally(saved, column) for column in _may_count(saved) if column.name in candidates)
    return [reading for tally in tallies if tally for reading in _readings(view, saved, tally)]


def _readings(view: View, saved: View, tally: _Tally) -> list[Reading]:
    column, free = tally.column, {one.name for one in view.free}
    is_open = view.layout.raters is None and view.layout.pattern is None
    if not is_open and not _is_named(column) and (not tally.is_evident or best_ids(saved.aside)):
        return []
    raters = [rater for rater in tally.raters if rater.name in free]
    if is_open and len(raters) < 2:
        return []
    # Beside ids, or other columns that nobody explained, a row may well be a subject.
    is_certain = tally.is_certain and free.isdisjoint([*saved.aside, *(one.name for one in tally.strata)])
    who = f"{named((rater.name for rater in raters), 'rater')} of " * is_open
    description = f"{who}{count(np.nansum(column.values()), 'subject')}, counted in {quote(column.name)}"
    reasons = saved.aside | {one.name: "splits the counts into groups" for one in tally.strata}
    return [
        replace(
            reading.doubted(*[tally.finding] * (not is_certain)),
            shape="frequencies",
            description=description,
            reasons={**reasons, **reading.reasons, column.name: "counts the subjects with these ratings"},
            merit=tally.merit,
            objection=(tally.finding, frozenset(view.table.names)) if tally.is_evident else None,
        )
        for reading in view.again(frequency=column.name, **(view.picking("raters", raters) if is_open else {}))[:1]
    ]


def _is_named(column: Column) -> bool:
    if not (suggests(column.name, "frequency") or loose_key(column.name) == "weight") or not column.is_numeric:
        return False
    # Body weights lie closer together than counts do.
    return loose_key(column.name) not in ("weight", "wt") or _spreads_like_counts(column)


def _spreads_like_counts(column: Column) -> bool:
    return column.span[0] <= max(1, column.span[1] / 3)


def _may_count(view: View) -> list[Column]:
    if len(view.rest) < 2:
        return []
    if len(view.rest) > _MOST_COLUMNS:
        return list(filter(_is_named, view.rest))
    # Numbers under "patients" or "cases" look like ids when no two are the same.
    ids = [
        column
        for column in view.free
        if view.aside.get(column.name) == "ids"
        and column.is_numeric
        and not suggests(column.name, "id")
        and np.ptp(column.numbers) >= len(column.labels)
    ]
    if len(view.rest) == 2:
        return ids
    return [*view.rest[:1], *filter(_is_named, view.rest[1:-2]), *view.rest[-2:], *ids]


def _tally(view: View, column: Column) -> _Tally | None:
    others, worded = other_columns(view.rest, [column]), _is_named(column)
    if view.table.rows > math.prod(len(other.labels) + 1 for other in others) * (_MOST_STACKED if worded else 1):
        return None
    if not column.is_numeric or not could_be_counts(column.numbers) or suggests(column.name, "one rater"):
        return None
    strata = _strata(others) if worded or suggests(column.name, "thing", "person") else []
    raters = other_columns(others, strata)
    if any(unlike(raters[0], other) or len(other.labels) > _MOST_LABELS for other in raters):
        return None
    if family(column.name) and len({family(column.name) == family(rater.name) for rater in raters}) > 1:
        # It is named like one rater, and another is not.
        return None
    if any(suggests(other.name, "rater", "id", "thing", "person") for other in raters) and not worded:
        return None
    # A gap counts as one more value here.
    keys = key_set([replace(other, labels=np.arange(len(other.labels) + 1)) for other in others])
    if keys.repeats and not (worded and _are_stacked(view, column, others, keys)):
        return None
    if any(len(one.labels) > _MOST_LABELS for one in strata) and not keys.is_evident():
        return None
    filled = keys.rows / math.prod(len(other.labels) for other in others)
    looks_counted = _look_counted(column, raters, keys, filled)
    is_evident = worded or looks_counted
    if not (is_evident or column.span[0] == 1):
        return None
    finding = "no two rows have the same ratings, so " * (not keys.repeats)
    finding += f"{quote(column.name)} may say how many subjects each{' row' * bool(keys.repeats)} stands for"
    are_measured = any(rater.is_numeric and len(rater.labels) > _MOST_GRADES for rater in raters)
    is_certain = worded and not (keys.repeats or are_measured) and (looks_counted or (keys.rows >= 3 and filled >= 0.6))
    merit = (3.2 if is_evident else 0.8) + worded + 1.5 * any(series.worded for series in series_in(raters))
    return _Tally(column, raters, strata, finding, is_evident, is_certain, merit)


def _are_stacked(view: View, column: Column, others: Sequence[Column], keys: KeySet) -> bool:
    """A number that follows from the ratings, such as how many raters gave one, counts no subjects."""
    return (
        keys.rows <= _MOST_STACKED * (keys.rows - keys.repeats)
        and best_ids(view.aside) is None
        and not determines(combined(others), column)
    )


def _look_counted(column: Column, raters: Sequence[Column], keys: KeySet, filled: float) -> bool:
    """Whatever the column is called. The rows hold the share `filled` of all combinations of labels."""
    stands_out = shared_share(column, raters) < 0.7 or (keys.rows >= 7 and filled >= 0.75)
    return (
        keys.is_evident()
        or (_spreads_like_counts(column) and _is_tabulated(raters, column))
        or (stands_out and keys.rows >= 4 and filled >= 0.6)
    )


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


def _strata(columns: Sequence[Column]) -> list[Column]:
    likely = [column for column in columns if not suggests(column.name, "covariate")]
    if not likely:
        return []
    raters = max(blocks(likely), key=lambda block: (len(block), len(series_in(block))))
    return other_columns(columns, raters) if len(raters) > 1 else []
