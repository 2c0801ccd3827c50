"""Readings in which a column says how many subjects a row stands for.

Leaving such a column out, as one would any other, would count each kind of subject once. So it is looked for in the
table as it was saved, whichever raters the options pick, and whichever columns or labels they merge or leave out.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreekit._util.text import count, quote
from agreekit.data.labels import loose_key
from agreekit.data.scale import MOST_GRADES
from agreekit.messages.errors import AgreementError
from agreekit.reading.columns import Column, by_row, other_columns
from agreekit.reading.design.aside import best_ids, counts_rows
from agreekit.reading.design.keys import KeySet, key_set
from agreekit.reading.design.likeness import blocks, shared_share, unlike
from agreekit.reading.design.reading import Reading, View, named
from agreekit.reading.design.series import series_in
from agreekit.reading.design.tallies import could_be_counts
from agreekit.reading.words import family, suggests

_FEW_ROWS = 5
_MOST_LABELS = 30
# Among more columns than this, only its name points to the one that counts.
_MOST_COLUMNS = 12
# A few tallies may be stacked in one table. With more repeats than that, a row is a subject.
_MOST_STACKED = 8
# Raters agree, so a tally has at least this many times the subjects in the rows where they do.
_PEAK = 2
_WEIGHTS = ("weight", "wt")


@dataclass(frozen=True)
class _Tally:
    """`strata`, such as a site, split the counts of the `raters`. `extras` are row numbers and percentages."""

    column: Column
    raters: Sequence[Column]
    strata: Sequence[Column]
    extras: Sequence[Column]
    keys: KeySet

    @cached_property
    def is_named(self) -> bool:
        return _is_named(self.column)

    @cached_property
    def is_called(self) -> bool:
        """Whether its name could be that of counts, such as "patients", "total" or "n_cases"."""
        name = self.column.name
        return suggests(name, "frequency", "thing", "person", "number of") or loose_key(name) in _WEIGHTS

    @cached_property
    def filled(self) -> float:
        """The share of all combinations of labels that have a row."""
        return self.keys.rows / math.prod(len(other.labels) for other in (*self.raters, *self.strata))

    @cached_property
    def peaks(self) -> bool:
        return _peaks_on_agreement(self.column, self.raters)

    @cached_property
    def is_sparse(self) -> bool:
        """With many raters and few subjects, most rows of a tally stand for one."""
        counts = self.column.values()
        return bool(not self.keys.repeats and self.column.span[0] == np.median(counts) == 1 < self.column.span[1])

    @cached_property
    def looks_counted(self) -> bool:
        """Whether the rows are those of a tally, whatever the column is called."""
        rows = self.keys.rows
        stands_out = shared_share(self.column, self.raters) < 0.7 or (rows >= 7 and self.filled >= 0.75)
        return not self.keys.repeats and (
            self.keys.is_evident()
            or (_spreads_like_counts(self.column) and _is_tabulated(self.raters, self.column))
            or (stands_out and rows >= 4 and self.filled >= 0.6)
        )

    @cached_property
    def is_plain(self) -> bool:
        """Whether the name and the rows both say that it counts."""
        # Rows of measurements differ from each other anyway.
        are_measured = any(rater.is_numeric and len(rater.labels) > MOST_GRADES for rater in self.raters)
        is_full = not self.keys.repeats and self.keys.rows >= 3 and self.filled >= 0.6
        return self.is_named and not are_measured and (is_full or (self.looks_counted and self.peaks))

    @property
    def finding(self) -> str:
        claim = f"{quote(self.column.name)} may say how many subjects each row stands for"
        return "no two rows have the same ratings, so " * (not self.keys.repeats) + claim


def frequency_readings(view: View) -> list[Reading]:
    picked = []
    # The raters' names may be only parts of headers.
    with suppress(AgreementError):
        picked = view.table.select(view.layout.raters or ())
    candidates = {
        column.name
        for column in other_columns(view.free, picked)
        if column.name not in view.expected_raters
        and (_is_named(column) or (len(view.free) <= 2 * _MOST_COLUMNS and column.is_numeric))
    }
    if not candidates:
        return []
    saved = view.without("raters", "ignore", "variable", "session", "cluster", "recode", "missing")
    tallies = (_tally(saved, column) for column in _may_count(saved) if column.name in candidates)
    return [reading for tally in tallies if tally for reading in _readings(view, saved, tally)]


def _readings(view: View, saved: View, tally: _Tally) -> list[Reading]:
    column, free = tally.column, {one.name for one in view.free}
    is_open = view.layout.raters is None and view.layout.pattern is None
    raters = [rater for rater in tally.raters if rater.name in free]
    has_ids = view.table.index is not None or any(
        why == "ids" and name != column.name for name, why in saved.aside.items()
    )
    is_evident = (
        tally.is_named
        or tally.looks_counted
        or (tally.is_sparse and (tally.is_called or tally.peaks))
        or (tally.is_called and tally.peaks and not has_ids)
    )
    # Beside ids, or other columns that nobody explained, a row may well be a subject.
    unexplained = [name for name, why in saved.aside.items() if why != "empty"]
    unexplained += [one.name for one in (*tally.strata, *tally.extras)]
    is_certain = tally.is_plain and free.isdisjoint(unexplained)
    if has_ids and (saved is not view or not is_open):
        # Ids, and a user who has said what the table holds, take more to contradict.
        is_evident = tally.is_called and (
            (tally.peaks and tally.looks_counted) or (not tally.keys.repeats and tally.filled >= 0.75)
        )
    if saved is not view or not is_open:
        is_certain &= tally.peaks and not has_ids and loose_key(column.name) not in _WEIGHTS
    if (is_open and len(raters) < 2) or not (is_evident or (is_open and column.span[0] == 1)):
        return []
    who = f"{named((rater.name for rater in raters), 'rater')} of " * is_open
    description = f"{who}{count(np.nansum(column.values()), 'subject')}, counted in {quote(column.name)}"
    reasons = saved.aside | {one.name: "splits the counts into groups" for one in tally.strata}
    is_worded = any(series.worded for series in series_in(tally.raters))
    return [
        replace(
            reading.doubted(*[tally.finding] * (not is_certain)),
            shape="frequencies",
            description=description,
            reasons={**reasons, **reading.reasons, column.name: "counts the subjects with these ratings"},
            merit=(3.2 if is_evident else 0.8) + tally.is_named + 1.5 * is_worded,
            objection=(tally.finding, frozenset(view.table.names)) if is_evident else None,
        )
        for reading in view.again(frequency=column.name, **(view.picking("raters", raters) if is_open else {}))[:1]
    ]


def _is_named(column: Column) -> bool:
    if loose_key(column.name) in _WEIGHTS:
        # Body weights lie closer together than counts do.
        return column.is_numeric and _spreads_like_counts(column)
    return suggests(column.name, "frequency") and column.is_numeric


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
    others, is_named = other_columns(view.rest, [column]), _is_named(column)
    if view.table.rows > math.prod(len(other.labels) + 1 for other in others) * (_MOST_STACKED if is_named else 1):
        return None
    # A cell that is no count must get its error, and not turn the column into one that is left out.
    is_meant = is_named and loose_key(column.name) not in _WEIGHTS
    if not (column.is_numeric and (is_meant or could_be_counts(column.numbers))) or suggests(column.name, "one rater"):
        return None
    extras = [other for other in others if len(others) > 2 and (_is_share_of(column, other) or _numbers_rows(other))]
    others = other_columns(others, extras)
    strata = _strata(others)
    raters = other_columns(others, strata)
    if len(raters) < 2 or any(unlike(raters[0], other) or len(other.labels) > _MOST_LABELS for other in raters):
        return None
    if family(column.name) and len({family(column.name) == family(rater.name) for rater in raters}) > 1:
        # It is named like one rater, and another is not.
        return None
    if any(suggests(other.name, "rater", "id", "thing", "person") for other in raters) and not is_named:
        return None
    # A gap counts as one more value here.
    keys = key_set([replace(other, labels=np.arange(len(other.labels) + 1)) for other in others])
    tally = _Tally(column, raters, strata, extras, keys)
    may_be_stacked = is_named and keys.rows <= _MOST_STACKED * (keys.rows - keys.repeats) and not best_ids(view.aside)
    if keys.repeats and not (may_be_stacked and tally.peaks):
        return None
    if any(len(one.labels) > _MOST_LABELS for one in strata) and not keys.is_evident():
        return None
    return tally if tally.is_called or not strata or (tally.looks_counted and tally.peaks) else None


def _numbers_rows(column: Column) -> bool:
    return column.is_distinct and column.is_numeric and counts_rows(column)


def _is_share_of(counts: Column, other: Column) -> bool:
    """Whether another column gives the same counts in percent, or as shares of 1."""
    if not other.is_numeric or not (total := np.nansum(other.values())):
        return False
    shares = counts.values() / max(1, np.nansum(counts.values()))
    is_whole = math.isclose(total, 100, rel_tol=0.05) or math.isclose(total, 1, rel_tol=0.05)
    return is_whole and np.allclose(other.values() / total, shares, rtol=0.05, atol=0.006, equal_nan=True)


def _peaks_on_agreement(frequencies: Column, raters: Sequence[Column]) -> bool:
    numbers: dict[object, int] = {}
    labels = [numbers.setdefault(loose_key(label), len(numbers)) for rater in raters for label in rater.labels]
    cells = by_row(raters, np.array(labels), -1)
    agree = cells.max(axis=0) == np.where(cells < 0, len(numbers), cells).min(axis=0)
    counts = np.nan_to_num(frequencies.values(), posinf=0, neginf=0)
    if agree.all() or not agree.any():
        return False
    return bool(counts[agree].mean() >= _PEAK * counts[~agree].mean())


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
