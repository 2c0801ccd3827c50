"""Readings of a long table whose raters are not named."""

from typing import Any

import numpy as np

from agreekit.arrays import Ints
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.detect.keys import candidates, combined, key_set
from agreekit.reading.detect.likeness import blocks, shared_share, unlike
from agreekit.reading.detect.rated import rated_columns
from agreekit.reading.detect.reading import Reading, View, named
from agreekit.reading.detect.series import series_in
from agreekit.reading.evidence import Cells, within
from agreekit.reading.words import suggests
from agreekit.text import quote


def unnamed_readings(view: View) -> list[Reading]:
    if view.layout.subject is not None:
        parts = view.table.select(view.layout.subject)
        repeats = np.mean(np.bincount(combined(parts)) > 1) > 0.5
        return _readings(view, parts, True) if repeats else []
    pool = candidates([column for column in view.free if not suggests(column.name, "rater")], None)
    pool = [
        column
        for column in pool
        if column.name != view.table.origin and 2 * np.count_nonzero(column.uses > 1) > len(column.uses)
    ]
    subject = max(pool, key=lambda column: (suggests(column.name, "id", "thing"), len(column.labels)), default=None)
    if subject is None:
        return []
    # A person may be the rater, unless another column is.
    has_raters = any(suggests(column.name, "rater") for column in view.free)
    worded = suggests(subject.name, "id", "thing", *["person"] * has_raters)
    if not (worded or any(unlike(subject, column) for column in view.free if column is not subject)):
        return []
    is_tallied = view.layout.frequency is not None or any(suggests(column.name, "frequency") for column in view.free)
    if is_tallied and not worded and any(_share_labels(subject, other) for other in other_columns(pool, [subject])):
        # In a tally, raters' labels repeat as evenly as ids do.
        return []
    # Subjects usually have equally many ratings, so a second column that evens the groups out is part of their id.
    ways = [[subject], *([subject, other] for other in pool if other is not subject and len(other.labels) > 2)]
    return _readings(view, next((columns for columns in ways if _are_even(combined(columns))), ways[0]), worded)


def _share_labels(first: Column, second: Column) -> bool:
    return min(shared_share(first, [second]), shared_share(second, [first])) > 0.75


def _are_even(groups: Ints) -> bool:
    sizes = np.bincount(groups)
    return bool(np.count_nonzero(sizes) >= 4 and sizes.max() > 1 and np.ptp(sizes[sizes > 0]) == 0)


def _readings(view: View, subject: list[Column], worded: bool) -> list[Reading]:
    groups = combined(subject)
    rated = rated_columns(view, subject, groups, None)
    columns, sizes = rated.columns, np.bincount(groups)
    if not columns or any(series.worded for series in series_in(columns)):
        return []
    even = _are_even(groups)
    apart = all(unlike(subject[0], column) for column in columns) and len(sizes) > max(
        len(column.labels) for column in columns[:1]
    )
    if not (
        (worded and (even or apart or suggests(subject[0].name, "id") or suggests(columns[0].name, "rating")))
        or (even and apart)
        or (apart and len(columns) == 1)
    ):
        return []
    names = [column.name for column in subject]
    roles: dict[str, Any] = {"subject": names}
    tallies = [column for column in columns if suggests(column.name, "frequency") and column.is_numeric]
    if len(columns) == 2 and len(tallies) == 1 and key_set([*subject, columns[columns[0] is tallies[0]]]).is_unique:
        roles["frequency"], columns = tallies[0].name, [columns[columns[0] is tallies[0]]]
    doubts = []
    if len(columns) > 1 or not (worded or even):
        doubts.append(f"{quote(names[0])} repeats, and no column is known to name the raters")
    if (
        any(suggests(column.name, "rater") and not column.is_distinct for column in view.free)
        or view.table.origin is not None
    ):
        doubts.append("the raters seem to have names")
    objection = (f"{quote(names[0])} repeats as an id does", frozenset(names)) if even or worded else None
    return [
        view.reading(
            "unnamed",
            f"a row per rating, by raters who are not named, with subjects in {quote(names[0])} and "
            f"{named((column.name for column in columns), 'variable', 3)}",
            {**roles, "subject": names if len(names) > 1 else names[0], **view.picking("rating", columns, names)},
            {**roles, "rating": [column.name for column in columns]},
            rated.aside,
            reasons={names[0]: "repeats as an id does"},
            doubts=tuple(doubts),
            merit=1.2
            + 0.3 * even
            + within(groups, Cells.of(columns[0])).value
            + 0.3 * (len(blocks(columns)[0]) == 1)
            + 2 * ("frequency" in roles),
            objection=objection,
        )
    ]
