"""Readings with a row per rater and a column per subject."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit.data.labels import loose_key
from agreekit.reading.columns import Column, other_columns, stacked
from agreekit.reading.detect.aside import CONSTANT, best_ids, plain_asides
from agreekit.reading.detect.keys import key_set
from agreekit.reading.detect.likeness import blocks, fits_in
from agreekit.reading.detect.misfits import by_name
from agreekit.reading.detect.reading import Reading, View, further_roles_in_words, named
from agreekit.reading.detect.series import Series, series_in
from agreekit.reading.evidence import Agreement, Cells, within
from agreekit.reading.words import suggests, tokens
from agreekit.text import count, listing, quote, show

_COMPARED = 60
_AGREEING = 0.15
# Studies have more subjects than raters. From this many columns on, a table that is wider than long is suspect.
_MANY_COLUMNS = 6


def turned_readings(view: View) -> list[Reading]:
    if view.expected.items or view.table.origin is not None or len(view.rest) < 3:
        return []
    series = series_in(view.rest)
    if series and series[0].worded:
        return []
    rater = _rater_column(view)
    pool = other_columns(view.rest, [rater])
    counted = next((one for one in series if suggests(one.stem, "thing", "person")), None) or _numbered_things(view)
    most = counted or next((one for one in series if 2 * len(one.columns) > len(pool)), None)
    subjects = most.columns if most else _on_one_scale(pool, range(len(pool)))
    if len(subjects) < 3:
        return []
    rows, findings = view.table.rows, []
    by_column, find_by_row = _agreements(subjects)
    is_named = rater is not None and suggests(rater.name, "rater")
    if rater is not None and is_named:
        findings.append(f"{quote(rater.name)} names a different rater in each row")
    if counted and (len(subjects) > rows or (suggests(counted.stem, "thing") and len(subjects) > 3)):
        findings.append(f"the columns are called {listing((column.name for column in subjects), most=3)}")
    if len(subjects) >= max(_MANY_COLUMNS, rows + 1):
        findings.append(f"there are {len(subjects):,} columns of ratings and only {count(rows, 'row')}")
    by_structure = bool(findings)
    if not (by_structure or by_column.value > _AGREEING):
        return []
    by_row = find_by_row()
    if by_column.value > _AGREEING and by_column.exceeds(by_row, 2.5) and 3 * len(subjects) > 2 * len(pool):
        findings.append("the rows agree with each other better than the columns do")
    # Subjects differ in level, but columns of words with different labels are different variables.
    is_mixed = len(blocks([column for column in subjects[:_COMPARED] if not column.is_numeric])) > 2
    if not findings or rows < 2 or (is_mixed and not by_structure):
        return []
    finding = f"{findings[0]}, so the rows may be the raters"
    is_plain = is_named and len(subjects) == len(pool) and len(subjects) > rows and by_column.value > by_row.value
    options: dict[str, Any] = {
        "raters_in_rows": True,
        **(_picking(view, rater, subjects) if len(subjects) < len(pool) else {}),
    }
    merit = (
        (0.8 if by_structure or rows < 5 * len(subjects) else -1) + 0.7 * len(findings) + by_column.value - by_row.value
    )
    objection = (finding, frozenset(column.name for column in subjects))
    reading = _reading(
        view, rater, subjects, options, doubts=() if is_plain else (finding,), merit=merit, objection=objection
    )
    # Columns of different variables differ in level too, so by itself that says nothing against a grid.
    return [reading if by_structure else replace(reading, shape="perhaps turned")]


def declared_turned(view: View) -> list[Reading]:
    layout = view.layout
    rater = _rater_column(view) if layout.rater is None and view.table.origin is None else None
    if rater is None and view.table.origin is None and (found := _with_names_elsewhere(view)):
        return found
    free = [column for column in other_columns(view.free, [rater]) if column.name != view.table.origin]
    if layout.subjects is not None:
        picked = {column.name for column in view.table.select(layout.subjects)}
        return [_reading(view, rater, [column for column in free if column.name in picked], {})]
    subjects = [column for column in free if _may_be_subject(view, column)]
    ends = [*range(len(subjects))[:5], *range(len(subjects))[5:][-5:]] if len(subjects) > 2 else []
    odd = other_columns([subjects[place] for place in ends], _on_one_scale(subjects, ends)) if ends else []
    if not odd or not view.table.named:
        return [_reading(view, rater, subjects, {})]
    doubts = (f"{quote(odd[0].name)} does not look like a subject",)
    return [
        _reading(view, rater, chosen, _picking(view, rater, chosen), doubts=doubts, merit=merit)
        for chosen, merit in ((other_columns(subjects, odd), 1), (subjects, 0))
        if chosen
    ]


def _with_names_elsewhere(view: View) -> list[Reading]:
    """The names may stand at the end. One that repeats for each question or session is still one rater."""
    layout, picked = view.layout, view.table.select(view.layout.subjects or ())
    ends = other_columns(list({id(one): one for one in (*view.free[:5], *view.free[-5:])}.values()), picked)
    ends = [column for column in ends if column.filled.all() and not column.name[-1:].isdecimal()]
    further = {
        role: column
        for column in ends
        for role in ("variable", "session")
        if getattr(layout, role) is None and suggests(column.name, role)
    }
    keys = [*further.values(), *view.further_keys]
    called = [
        column for column in ends if suggests(column.name, "rater", "person", "id") or loose_key(column.name) == "name"
    ]
    for rater in called if layout.rater is None else [view.table.find(layout.rater)]:
        roles = {} if rater.is_distinct else {role: column.name for role, column in further.items()}
        if (rater.is_distinct or (keys and not key_set([rater, *keys]).repeats)) and (roles or layout.rater is None):
            found = view.again(**roles, **({"rater": rater.name} if layout.rater is None else {}))
            return [replace(one, description=one.description + further_roles_in_words(roles)) for one in found]
    return []


def _may_be_subject(view: View, column: Column) -> bool:
    """With a handful of rows, any subject's column may look like ids, and numbers are set aside as nothing else."""
    has_numbers = column.scale is None and column.labels.dtype.kind != "O" and len(column.labels) > 0
    return has_numbers or view.aside.get(column.name) in (None, "ids", "row numbers", CONSTANT)


def _picking(view: View, rater: Column | None, subjects: Sequence[Column]) -> dict[str, Any]:
    return view.picking("subjects", subjects, [] if rater is None else [rater.name])


def turned_grid(view: View, columns: Sequence[Column], subjects: list[str]) -> Reading:
    """For headers that name a subject and a variable."""
    rater = _rater_column(view) if view.layout.rater is None and view.table.origin is None else None
    return _reading(view, rater, columns, {}, subjects)


def _numbered_things(view: View) -> Series | None:
    """Forms head a column with the whole question, as in "Question 3: Would you operate?" or "3. Is it clear?"."""
    worded = [column for column in view.free if len(words := tokens(column.name)) > 3 and words[0].isdecimal()]
    if len({tokens(column.name)[0] for column in worded}) == len(worded) > max(2, len(view.rest) / 2):
        return Series(worded, "question", False)
    starts = {column.name: tokens(column.name)[:2] for column in view.free if column.filled_count}
    found = [
        column
        for column in view.free
        if len(words := starts.get(column.name, ())) == 2 and words[1].isdecimal() and suggests(words[0], "thing")
    ]
    is_one_each = len({starts[column.name] for column in found}) == len(found) > 2
    return Series(found, starts[found[0].name][0], False) if is_one_each else None


def _on_one_scale(columns: list[Column], places: Sequence[int]) -> list[Column]:
    """A column of a few rows shows little of its scale, so each is held against the cells of many others."""
    halves = [stacked(columns[start : 2 * _COMPARED : 2] or columns) for start in (1, 0)]
    asked = ((columns[place], halves[place % 2]) for place in places)
    return [column for column, others in asked if not _is_key(column) and fits_in(column, [others])]


def _is_key(column: Column) -> bool:
    return bool(by_name(column)) or (suggests(column.name, "session") and not column.name[-1:].isdecimal())


def _rater_column(view: View) -> Column | None:
    """Among the first columns, one that has a different name in each row."""
    first = [column for column in view.free[:5] if column.is_distinct and column.filled.all()]
    called = [
        column
        for column in first
        if suggests(column.name, "rater", "id", "row number", "person") and not column.name[-1:].isdecimal()
    ]
    if called:
        return max(called, key=lambda column: suggests(column.name, "rater"))
    if first and first[0] is view.free[0] and len(view.free) > 1:
        cells = stacked(view.free[1:_COMPARED])
        is_text = not first[0].is_numeric and not fits_in(first[0], [cells])
        return first[0] if is_text or best_ids(plain_asides([first[0], cells])) == first[0].name else None
    return None


def _agreements(subjects: Sequence[Column]) -> tuple[Agreement, Callable[[], Agreement]]:
    """Within columns, and when asked within rows."""
    rows = min(200, len(subjects[0].codes))
    columns = [one if len(one.codes) == rows else one.take(np.arange(rows)) for one in subjects[:_COMPARED]]
    cells, (column, row) = Cells.of(*columns), np.divmod(np.arange(len(columns) * rows), rows)
    return within(column, cells), lambda: within(row, cells)


def _reading(
    view: View,
    rater: Column | None,
    subjects: Sequence[Column],
    options: dict[str, Any],
    called: list[str] | None = None,
    **facts: Any,
) -> Reading:
    names = [column.name for column in subjects]
    taken = {*names, rater and rater.name, view.table.origin}
    aside = {
        column.name: view.aside.get(column.name, "not among the subjects")
        for column in view.free
        if column.name not in taken
    }
    who = rater or (None if view.layout.rater is None else view.table.find(view.layout.rater))
    raters = count(view.table.rows, "rater") if who is None else named(map(show, who.labels), "rater", 3)
    return view.reading(
        "turned",
        f"{raters} in the rows, and {named(called or names, 'subject', 3)} in the columns",
        options,
        {
            "raters_in_rows": True,
            "subjects": names,
            "rater": rater.name if rater else view.table.origin if view.layout.rater is None else None,
        },
        aside,
        **facts,
    )
