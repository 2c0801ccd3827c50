"""Tables with a row per rater and a column per subject."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit._util.text import count, listing, quote
from agreekit.reading.columns import Column, other_columns, stacked
from agreekit.reading.design.aside import CONSTANT, best_ids, plain_asides
from agreekit.reading.design.keys import completed, key_set
from agreekit.reading.design.likeness import CellKeys, blocks, fits_in, within
from agreekit.reading.design.misfits import by_name
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import Found, Structure, keys_found
from agreekit.reading.design.series import Series, series_in
from agreekit.reading.words import suggests, tokens

_COMPARED = 60
_AGREEING = 0.15
# Studies have more subjects than raters. From this many columns on, a table that is wider than long is suspect.
_MANY_COLUMNS = 6


def transposed_structures(view: View) -> list[Structure]:
    if view.layout.raters_in_rows:
        return _stated(view)
    series = series_in(view.rest)
    if view.expected.items or view.table.origins or len(view.rest) < 3 or (series and series[0].names_raters):
        return []
    rater, rows = _rater_column(view), view.table.rows
    pool = other_columns(view.rest, [rater])
    counted = next((one for one in series if suggests(one.stem, "thing", "person")), None) or _numbered_things(view)
    most = counted or next((one for one in series if 2 * len(one.columns) > len(pool)), None)
    subjects = most.columns if most else _on_one_scale(pool, range(len(pool)))
    if len(subjects) < 3 or rows < 2 or (view.layout.rater and not (rater and rater.is_distinct)):
        return []
    is_named = rater is not None and (view.layout.rater is not None or suggests(rater.name, "rater"))
    is_counted = counted and (len(subjects) > rows or (suggests(counted.stem, "thing") and len(subjects) > 3))
    signs = {
        f"{quote(rater and rater.name)} names a different rater in each row": is_named,
        "each row holds the ranks from 1 up": _are_ranks(subjects),
        f"the columns are called {listing((column.name for column in subjects), most=3)}": is_counted,
        f"there are {len(subjects):,} columns of ratings and only {count(rows, 'row')}": len(subjects)
        >= max(_MANY_COLUMNS, rows + 1),
    }
    findings = [finding for finding, holds in signs.items() if holds]
    by_structure, top = bool(findings), [one.take(np.arange(min(200, rows))) for one in subjects[:_COMPARED]]
    cells, places = CellKeys.of(*top), np.divmod(np.arange(len(top) * min(200, rows)), min(200, rows))
    by_column = within(places[0], cells)
    if not findings and by_column.value <= _AGREEING:
        return []
    by_row = within(places[1], cells)
    # Subjects differ in level, but columns of words with different labels are different variables.
    is_mixed = len(blocks([column for column in top if not column.is_numeric])) > 2
    rows_agree = by_column.value > _AGREEING and by_column.exceeds(by_row, 2.5)
    if rows_agree and 3 * len(subjects) > 2 * len(pool) and (by_structure or not is_mixed):
        findings.append("the rows agree with each other better than the columns do")
    if not findings:
        return []
    finding = f"{findings[0]}, so the rows may be the raters"
    is_plain = is_named and len(subjects) == len(pool) > rows and by_column.value > by_row.value
    merit = (
        (0.8 if by_structure or rows < 5 * len(subjects) else -4) + 0.7 * len(findings) + by_column.value - by_row.value
    )
    structure = replace(
        _structure(view, subjects),
        # Columns of different variables differ in level too, so by itself that says nothing against a grid.
        shape="transposed" if by_structure else "perhaps transposed",
        doubts=() if is_plain else (finding,),
        merit=merit,
        objection=(finding, frozenset(column.name for column in subjects)),
    )
    return [structure]


def _stated(view: View) -> list[Structure]:
    layout, rater = view.layout, _rater_column(view)
    if layout.subjects is not None:
        picked = {column.name for column in view.table.select(layout.subjects)}
        return [_structure(view, [column for column in view.free if column.name in picked])]
    keys = [key.name for key in _keys(view, rater)]
    subjects = [column for column in view.free if column.name not in keys and _may_be_subject(view, column)]
    ends = [*range(len(subjects))[:5], *range(len(subjects))[5:][-5:]] if len(subjects) > 2 else []
    odd = other_columns([subjects[place] for place in ends], _on_one_scale(subjects, ends)) if ends else []
    if not odd or not view.table.named:
        return [_structure(view, subjects)] if subjects else []
    doubts = (f"{quote(odd[0].name)} does not look like a subject",)
    return [
        replace(_structure(view, own), doubts=doubts, merit=merit, options=view.picking("subjects", own, keys))
        for own, merit in ((other_columns(subjects, odd), 1), (subjects, 0))
        if own
    ]


def with_raters_in_rows(view: View, structure: Structure) -> Structure:
    """The structure with a row for each rater, where a part of the headers names the subjects."""
    rater = _rater_column(view)
    keys = _keys(view, rater, structure.columns)
    return replace(structure, keys=keys_found(view, keys, structure.columns, rater, has_subject=True), by_row=True)


def _structure(view: View, subjects: Sequence[Column]) -> Structure:
    headers = [Found.in_headers(subjects, {"subject": 0})]
    return with_raters_in_rows(view, Structure("transposed", subjects, headers, left_out="not among the subjects"))


def _keys(view: View, rater: Column | None, subjects: Sequence[Column] = ()) -> Sequence[Column]:
    """The columns that tell the rows apart: the rater, and the question or session if a rater has several rows."""
    keys = [*(key for key in view.stated_keys if rater is None or key.name != rater.name), *filter(None, [rater])]
    if rater is None or not key_set(keys).repeats:
        return keys
    pool = [column for column in _at_the_ends(view, subjects) if column.name != rater.name]
    return next((found.columns for found in completed(keys, pool) if not found.repeats), keys)


def _at_the_ends(view: View, subjects: Sequence[Column] = ()) -> list[Column]:
    ends = other_columns(list({id(one): one for one in (*view.free[:5], *view.free[-5:])}.values()), subjects)
    return [column for column in ends if column.filled.all() and not column.name[-1:].isdecimal()]


def _rater_column(view: View) -> Column | None:
    """The column that names each row's rater: one that is stated or called so, or else a first column of names."""
    if view.layout.rater is not None or view.table.origin is not None:
        return view.table.find(view.layout.rater if view.layout.rater is not None else str(view.table.origin))
    ends = _at_the_ends(view, view.table.select(view.layout.subjects or ()))
    may_repeat = view.layout.raters_in_rows or view.layout.pattern is not None
    called = [
        column
        for column in ends
        if suggests(column.name, "rater", "id", "row number", "person")
        and (column.is_distinct or (may_repeat and suggests(column.name, "rater", "person")))
    ]
    if called:
        return max(called, key=lambda column: (suggests(column.name, "rater"), column.is_distinct))
    if len(view.free) > 1 and (first := view.free[0]).is_distinct and first.filled.all():
        cells = stacked(view.free[1:_COMPARED])
        is_text = not first.is_numeric and not fits_in(first, [cells])
        return first if is_text or best_ids(plain_asides([first, cells])) == first.name else None
    return None


def _are_ranks(columns: Sequence[Column]) -> bool:
    if not all(column.is_numeric for column in columns):
        return False
    ranks = np.sort([column.values()[:200] for column in columns], axis=0)
    return bool((ranks == np.arange(1, len(columns) + 1)[:, None]).all())


def _may_be_subject(view: View, column: Column) -> bool:
    """Whether a column may hold one subject's ratings. With few rows, it may well have been taken for ids."""
    has_numbers = column.scale is None and column.labels.dtype.kind != "O" and len(column.labels) > 0
    return has_numbers or view.aside.get(column.name) in (None, "ids", "row numbers", CONSTANT)


def _numbered_things(view: View) -> Series | None:
    """Columns that a form heads with a numbered question, as in "Question 3: Operate?" or "3. Is it clear?"."""
    numbered = [column for column in view.free if len(words := tokens(column.name)) > 3 and words[0].isdecimal()]
    if len({tokens(column.name)[0] for column in numbered}) == len(numbered) > max(2, len(view.rest) / 2):
        return Series(numbered, "question", False)
    starts = {column.name: tokens(column.name)[:2] for column in view.free if column.filled_count}
    found = [
        column
        for column in view.free
        if len(words := starts.get(column.name, ())) == 2 and words[1].isdecimal() and suggests(words[0], "thing")
    ]
    is_one_each = len({starts[column.name] for column in found}) == len(found) > 2
    return Series(found, starts[found[0].name][0], False) if is_one_each else None


def _on_one_scale(columns: list[Column], places: Sequence[int]) -> list[Column]:
    """Those of the columns at `places` that fit the cells of many others, since one short column shows no scale."""
    halves = [stacked(columns[start : 2 * _COMPARED : 2] or columns) for start in (1, 0)]
    asked = ((columns[place], halves[place % 2]) for place in places)
    return [column for column, others in asked if not _is_key(column) and fits_in(column, [others])]


def _is_key(column: Column) -> bool:
    return bool(by_name(column)) or (suggests(column.name, "session", "occasion") and not column.name[-1:].isdecimal())
