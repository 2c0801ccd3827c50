"""Readings of a long table whose raters are not named."""

from dataclasses import replace
from typing import Any

import numpy as np

from agreekit.arrays import Ints
from agreekit.notices import Notice, Remedy, note
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.detect.keys import candidates, combined, determines, key_set
from agreekit.reading.detect.likeness import blocks, shared_share, unlike
from agreekit.reading.detect.rated import rated_columns
from agreekit.reading.detect.reading import Reading, View, further_roles_in_words, named
from agreekit.reading.detect.rows import MOST_QUESTIONS, differs_by, second_key_options
from agreekit.reading.detect.series import series_in
from agreekit.reading.evidence import Cells, within
from agreekit.reading.words import suggests
from agreekit.text import quote

_SHAPE = "a row per rating, by raters who are not named"


def declared_unnamed(view: View) -> list[Reading]:
    """No repeat shows that rows belong to different questions or stand for several raters, so the columns have to."""
    subject, rated = (view.table.select(names or ()) for names in (view.layout.subject, view.layout.rating))
    picked = {column.name for column in rated}
    others = [column for column in view.free if column.name not in picked]
    roles = _further_roles(view, subject, others, rated[0])
    keys, notices = _keys(view, subject, roles), []
    for column in others:
        is_other = column.name not in roles.values() and not suggests(column.name, "rater", "circumstance", "remark")
        if not (is_other and len(column.labels) <= MOST_QUESTIONS and _splits_evenly(keys, column)):
            continue
        explains = _explains_repeats(view, keys, column)
        is_tied = determines(combined(rated[:1]), column) and len(column.labels) == len(rated[0].labels)
        differs = explains is None and not is_tied and differs_by(column, rated[:1])
        if explains or differs or suggests(column.name, "variable"):
            return _ways_to_take(view, subject, roles, column)
        if explains is None and np.ptp(np.bincount(combined([*keys, column]))) == 0:
            notices.append(_pooled(column))
    return [view.reading("unnamed", _SHAPE + further_roles_in_words(roles), roles, roles, {}, notices=tuple(notices))]


def _ways_to_take(view: View, subject: list[Column], roles: dict[str, Any], column: Column) -> list[Reading]:
    doubts = (f"{quote(column.name)} may be a question, a session or a part of the subject",)
    found = []
    for role, (options, words, merit) in second_key_options(subject, column, differs=True).items():
        own = {**roles, role: options[role]}
        reading = view.reading("unnamed", _SHAPE + words, {}, own, {}, doubts=doubts, merit=merit)
        found += [replace(reading, options=own)] * (role not in roles)
    pooled = {**roles, "ignore": column.name}
    return [*found, view.reading("unnamed", f"{_SHAPE}, with all rows together", pooled, roles, {}, doubts=doubts)]


def _pooled(column: Column) -> Notice:
    return note(
        "pooled-rows",
        f"All of a subject's ratings are compared, whichever {quote(column.name)} they have.",
        Remedy("If these are different questions, add", variable=column.name),
        Remedy("If they are occasions on which the same raters rated again, add", session=column.name),
    )


def _keys(view: View, subject: list[Column], roles: dict[str, Any]) -> list[Column]:
    names = (roles.get(role, getattr(view.layout, role)) for role in ("variable", "session"))
    return [*subject, *(view.table.find(name) for name in names if name is not None)]


def _explains_repeats(view: View, keys: list[Column], column: Column) -> bool | None:
    """Whether a rater has several rows for a subject, which differ in this column. None if no column names raters."""
    raters = [one for one in other_columns(view.table.columns, keys) if suggests(one.name, "rater")]
    if not raters:
        return None
    rater = max(raters, key=lambda one: len(one.labels))
    before, after = (key_set([*keys, rater, *more]) for more in ([], [column]))
    return not before.is_unique and after.repeats < 0.75 * before.repeats


def _further_roles(view: View, subject: list[Column], columns: list[Column], rating: Column | None) -> dict[str, Any]:
    """The columns that are called the question, the session or the frequency, and behave so."""
    layout = view.layout
    roles: dict[str, Any] = {}
    for role in ("variable", "session"):
        keys = _keys(view, subject, roles)
        for column in columns if getattr(layout, role) is None else ():
            if suggests(column.name, role) and _splits_evenly(keys, column):
                explains = _explains_repeats(view, keys, column)
                # A session may only say when a rater worked, so it takes a rater who rated twice.
                if explains or (explains is None and role == "variable" and _is_asked_of_most(keys, column)):
                    roles.setdefault(role, column.name)
    keys = _keys(view, subject, roles)
    rest = [column for column in columns if column.name not in roles.values()]
    tallies = [column for column in rest if suggests(column.name, "frequency") and column.is_numeric]
    labels = other_columns(rest, tallies) if rating is None else [rating]
    if layout.frequency is None and len(tallies) == len(labels) == 1:
        found = key_set([*keys, *labels])
        # A number that belongs to the subject, such as its count of words, is the same in each of its rows.
        if found.is_unique and not (found.repeats and determines(combined(keys), tallies[0])):
            roles["frequency"] = tallies[0].name
    return roles


def _is_asked_of_most(keys: list[Column], column: Column) -> bool:
    """Whether most subjects have several rows for each of its values. A sample may hold only some subjects whole."""
    whole = np.count_nonzero(np.bincount(combined(keys)) >= 2 * len(column.labels))
    groups = np.bincount(combined([*keys, column]))
    return bool(whole and np.count_nonzero(groups > 1) >= 0.95 * whole * len(column.labels))


def _splits_evenly(keys: list[Column], column: Column) -> bool:
    """Whether it parts most subjects' rows into groups that still have several, which a rater's own number does not."""
    if len(column.labels) > 4 * MOST_QUESTIONS:
        return False
    subject = combined(keys)
    whole, parts = np.bincount(subject), np.bincount(combined([*keys, column]))
    subjects, groups = np.count_nonzero(whole > 1), np.count_nonzero(parts > 1)
    parted = np.count_nonzero(parts) - np.count_nonzero(whole)
    # A column on which a subject's rows agree was rated, or follows from the rating.
    return bool(2 * parted > subjects > 0 and 2 * groups > subjects and within(subject, Cells.of(column)).value < 0.05)


def unnamed_readings(view: View) -> list[Reading]:
    is_tallied = view.layout.frequency is not None or any(suggests(column.name, "frequency") for column in view.free)
    if view.layout.subject is not None:
        parts = view.table.select(view.layout.subject)
        repeats = np.mean(np.bincount(combined(parts)) > 1) > (0 if is_tallied else 0.5)
        return _readings(view, parts, True) if repeats else []
    pool = candidates([column for column in view.free if not suggests(column.name, "rater")], None)
    pool = [
        column
        for column in pool
        # In a tally, a subject has one row unless its raters disagree.
        if column.name != view.table.origin and (is_tallied or 2 * np.count_nonzero(column.uses > 1) > len(column.uses))
    ]
    subject = max(pool, key=lambda column: (suggests(column.name, "id", "thing"), len(column.labels)), default=None)
    if subject is None:
        return []
    # A person may be the rater, unless another column is.
    has_raters = any(suggests(column.name, "rater") for column in view.free)
    worded = suggests(subject.name, "id", "thing", *["person"] * has_raters)
    if not (worded or any(unlike(subject, column) for column in view.free if column is not subject)):
        return []
    if is_tallied and not worded and any(_share_labels(subject, other) for other in other_columns(pool, [subject])):
        # In a tally, raters' labels repeat as evenly as ids do.
        return []
    # Subjects usually have equally many ratings, so a second column that evens the groups out is part of their id.
    parts = [other for other in other_columns(pool, [subject]) if not suggests(other.name, "variable", "session")]
    ways = [[subject], *([subject, other] for other in parts if len(other.labels) > 2)]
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
    others = other_columns(view.free, subject) if view.layout.rating else columns
    further = _further_roles(view, subject, others, columns[0] if view.layout.rating else None)
    roles = {"subject": names, **further}
    columns = [column for column in columns if column.name not in further.values()]
    if not columns:
        return []
    keys = _keys(view, subject, further)
    doubts = [
        f"{quote(column.name)} may name different questions"
        for column in other_columns(others, [*columns, *keys])
        if suggests(column.name, "variable") and _splits_evenly(keys, column)
    ]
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
            f"{_SHAPE}, with subjects in {quote(names[0])} and "
            f"{named((column.name for column in columns), 'variable', 3)}{further_roles_in_words(further)}",
            {**roles, "subject": names if len(names) > 1 else names[0], **view.picking("rating", columns, names)},
            {**roles, "rating": [column.name for column in columns]},
            {name: why for name, why in rated.aside.items() if name not in further.values()},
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
