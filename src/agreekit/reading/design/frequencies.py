"""Readings in which a column says how many subjects a row stands for.

Leaving such a column out, as one would any other, would count each kind of subject once. So it is looked for in the
table as it was saved, whichever raters the options pick, and whichever columns or labels they merge or leave out.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit._util.text import count, quote
from agreekit.data.labels import loose_key
from agreekit.data.scale import MOST_GRADES
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import counts_rows
from agreekit.reading.design.keys import key_set
from agreekit.reading.design.likeness import CellKeys, blocks, shared_share
from agreekit.reading.design.reading import Reading, View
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


def frequency_readings(view: View) -> list[Reading]:
    raters = {column.name for column in view.rater_columns or ()} | view.expected_raters
    free = {column.name for column in view.free if column.name not in raters and column.is_numeric}
    if not free:
        return []
    saved = view.without("raters", "ignore", "variable", "session", "cluster", "recode", "missing")
    return [one for column in _may_count(saved) if column.name in free for one in _readings(view, saved, column)]


def _may_count(view: View) -> list[Column]:
    """The columns that may hold frequencies: by their name, or by standing at either end of the table."""
    if len(view.rest) > _MOST_COLUMNS:
        return list(filter(_is_named, view.rest))
    # Numbers under "patients" or "cases" look like ids when no two are the same.
    ids = [one for one in view.free if view.aside.get(one.name) == "ids" and not suggests(one.name, "id")]
    ids = [column for column in ids if column.is_numeric and np.ptp(column.numbers) >= len(column.labels)]
    return [*view.rest[:1], *filter(_is_named, view.rest[1:-2]), *view.rest[-2:], *ids]


def _readings(view: View, saved: View, column: Column) -> list[Reading]:
    others, is_named = other_columns(saved.rest, [column]), _is_named(column)
    if saved.table.rows > math.prod(len(other.labels) + 1 for other in others) * (_MOST_STACKED if is_named else 1):
        return []
    # A cell that is no count must get its error, and not turn the column into one that is left out.
    is_meant = is_named and loose_key(column.name) not in _WEIGHTS
    if not (is_meant or could_be_counts(column.numbers)) or suggests(column.name, "one rater"):
        return []
    others = [other for other in others if len(others) < 3 or not _follows_from(column, other)]
    if not (raters := _raters_beside(column, others)):
        return []
    # A gap counts as one more value here.
    keys = key_set([replace(other, labels=np.arange(len(other.labels) + 1)) for other in others])
    has_ids = view.table.index is not None or any(
        why == "ids" for name, why in saved.aside.items() if name != column.name
    )
    peaks = _peaks_on_agreement(column, raters)
    if keys.repeats and not (
        is_named and peaks and not has_ids and keys.rows <= _MOST_STACKED * (keys.rows - keys.repeats)
    ):
        return []
    if any(len(other.labels) > _MOST_LABELS for other in others) and not keys.is_evident():
        return []
    # The share of all combinations of labels that have a row of their own.
    filled = 0 if keys.repeats else keys.rows / math.prod(len(other.labels) for other in others)
    stands_out = shared_share(column, raters) < 0.7 or (keys.rows >= 7 and filled >= 0.75)
    looks_counted = not keys.repeats and (
        keys.is_evident() or _is_tabulated(raters, column) or (stands_out and keys.rows >= 4 and filled >= 0.6)
    )
    is_called = suggests(column.name, "frequency", "thing", "person", "number of") or loose_key(column.name) in _WEIGHTS
    if len(raters) < len(others) and not (is_called or (looks_counted and peaks)):
        return []
    is_open = view.layout.raters is None and view.layout.pattern is None
    is_unstated = is_open and saved is view
    if has_ids and not is_unstated:
        # Ids, and a user who has said what the table holds, take more to contradict.
        is_evident = is_called and ((peaks and looks_counted) or filled >= 0.75)
    else:
        # With many raters and few subjects, most rows of a tally stand for one.
        is_sparse = column.span[0] == np.median(column.values()) == 1 < column.span[1]
        is_evident = is_named or looks_counted or is_sparse + peaks + (is_called and (is_sparse or not has_ids)) > 1
    if not (is_evident or (is_open and column.span[0] == 1)):
        return []
    # Rows of measurements differ from each other anyway, and beside other columns a row may well be a subject.
    are_measured = any(rater.is_numeric and len(rater.labels) > MOST_GRADES for rater in raters)
    beside = {one.name for one in view.free if one.filled_count} - {one.name for one in (column, *raters)}
    is_plain = (
        is_named and not (are_measured or beside) and ((keys.rows >= 3 and filled >= 0.6) or (looks_counted and peaks))
    )
    is_plain &= is_unstated or (is_meant and peaks and not has_ids)
    finding = f"{quote(column.name)} may say how many subjects each row stands for"
    finding = finding if keys.repeats else f"no two rows have the same ratings, so {finding}"
    left = [rater for rater in view.free if rater.name in {one.name for one in raters}]
    if is_open and len(left) < 2:
        return []
    subjects = count(np.nansum(column.values()), "subject")
    return [
        replace(
            reading if is_plain else reading.doubted(finding),
            shape="frequencies",
            description=f"{reading.description} of {subjects}, counted in {quote(column.name)}",
            reasons={**reading.reasons, column.name: "counts the subjects with these ratings"},
            merit=(3.2 if is_evident else 0.8) + is_named + 1.5 * any(one.names_raters for one in series_in(raters)),
            objection=(finding, frozenset(view.table.names)) if is_evident else None,
        )
        for reading in view.again(frequency=column.name, **(view.picking("raters", left) if is_open else {}))[:1]
    ]


def _raters_beside(column: Column, others: Sequence[Column]) -> list[Column]:
    """The columns that the counts would be a tally of, if any. The rest, such as a site, split the counts."""
    likely = blocks([other for other in others if not suggests(other.name, "covariate")])
    raters = max(likely, key=lambda block: (len(block), len(series_in(block))), default=[])
    if len(raters) < 2 or any(len(rater.labels) > _MOST_LABELS for rater in raters):
        return []
    if family(column.name) and len({family(column.name) == family(rater.name) for rater in raters}) > 1:
        # It is named like one rater, and another is not.
        return []
    are_keys = any(suggests(rater.name, "rater", "id", "thing", "person") for rater in raters)
    return [] if are_keys and not _is_named(column) else raters


def _is_named(column: Column) -> bool:
    if loose_key(column.name) in _WEIGHTS:
        # Body weights lie closer together than counts do.
        return column.is_numeric and _spreads_like_counts(column)
    return suggests(column.name, "frequency") and column.is_numeric


def _spreads_like_counts(column: Column) -> bool:
    return column.span[0] <= max(1, column.span[1] / 3)


def _follows_from(counts: Column, other: Column) -> bool:
    """Whether another column only numbers the rows, or gives the same counts in percent or as shares of 1."""
    if not other.is_numeric or not (total := np.nansum(other.values())):
        return False
    if other.is_distinct and counts_rows(other):
        return True
    shares = counts.values() / max(1, np.nansum(counts.values()))
    is_whole = math.isclose(total, 100, rel_tol=0.05) or math.isclose(total, 1, rel_tol=0.05)
    return is_whole and np.allclose(other.values() / total, shares, rtol=0.05, atol=0.006, equal_nan=True)


def _peaks_on_agreement(frequencies: Column, raters: Sequence[Column]) -> bool:
    keys = np.array([CellKeys.of(rater).keys for rater in raters])
    first = keys[(keys != -1).argmax(axis=0), np.arange(keys.shape[1])]
    agree = ((keys == first) | (keys == -1)).all(axis=0)
    counts = np.nan_to_num(frequencies.values(), posinf=0, neginf=0)
    return bool(agree.any() and not agree.all() and counts[agree].mean() >= _PEAK * counts[~agree].mean())


def _is_tabulated(raters: Sequence[Column], frequencies: Column) -> bool:
    """Whether the rows are ordered as programs count them up: grouped by one rater, or the commonest first."""
    if len(frequencies.codes) <= _FEW_ROWS or not _spreads_like_counts(frequencies):
        return False
    for rater in (raters[0], raters[-1]):
        runs = np.count_nonzero(np.diff(rater.codes.astype(np.int64))) + 1
        if 1 < runs == len(np.unique(rater.codes)) <= 0.7 * len(rater.codes):
            return True
    counts = frequencies.values()
    return bool((np.diff(counts) <= 0).all() and np.ptp(counts) > 1)
