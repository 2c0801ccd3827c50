"""Readings of a table that first has to be changed: its lists spread over rows, or its keys filled down."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np

from agreekit._util.text import listing, quote
from agreekit.data.labels import Listed
from agreekit.messages.notices import Remedy, note
from agreekit.reading.columns import Column
from agreekit.reading.design.aside import NESTED, SHORTEST_SERIES
from agreekit.reading.design.keys import combined, key_set
from agreekit.reading.design.likeness import Agreement, CellKeys, agreement, shared_share, unlike, within
from agreekit.reading.design.rated import unfinished_in
from agreekit.reading.design.reading import Reading, View
from agreekit.reading.rows.parts import list_count, paths_in
from agreekit.reading.words import suggests, tokens

_LEADING = 5
_NUMBERS = re.compile(r"\[?(-?\d[\d.e+-]*(, |[;|] ?)){2}-?\d")
# In other shapes a row is a subject, and it may be the subject that was rejected.
_A_RATERS_ROWS = ("long", "unnamed", "transposed")
_WORDS_FOR_VOTES = {"votes", "responses", "annotations", "ratings", "judgments", "judgements", "answers"}


def exploded_readings(view: View) -> list[Reading]:
    """Readings with a row for each entry, where a column lists everybody's labels and perhaps another the raters."""
    if view.layout.explode or view.table.origin is not None:
        return []
    lists = [column for column in view.free if column.name not in view.aside and _sizes(column) is not None]
    if view.layout.rating is not None:
        picked = {column.name for column in view.table.select(view.layout.rating)}
        lists.sort(key=lambda column: column.name not in picked)
    voted = next((column for column in lists if any(len(set(label)) < len(label) for label in column.labels)), None)
    if voted is None or view.layout.rater is not None:
        return [] if view.layout.rater else _listed_scores(view)
    if any(suggests(column.name, "rater") and _sizes(column) is None for column in view.free):
        return []
    parallel = [column for column in lists if np.array_equal(np.asarray(_sizes(column)), np.asarray(_sizes(voted)))]
    if any(shared_share(column, [voted]) > 0.5 for column in parallel if column is not voted):
        return []
    names = [column.name for column in parallel]
    is_called = any(suggests(name, "rater", "one rater") or _WORDS_FOR_VOTES & set(tokens(name)) for name in names)
    doubts = () if is_called else (f"the lists in {quote(voted.name)} may hold one label for each rater",)
    found = [reading for reading in view.again(explode=names) if reading.shape in ("long", "unnamed")]
    objection = (f"{quote(voted.name)} holds lists that repeat labels", frozenset(view.table.names))
    return [replace(reading.doubted(*doubts), merit=reading.merit + 2, objection=objection) for reading in found]


def _listed_scores(view: View) -> list[Reading]:
    """Readings of the columns whose cells hold three or more numbers, as in 2, 3, 3, 1. They might be sets."""
    found: list[Reading] = []
    for column in (one for one in view.free if one.labels.dtype == object and len(one.labels) > SHORTEST_SERIES):
        if all(_NUMBERS.match(str(label)) for label in column.labels[:_LEADING]):
            doubt = f"the numbers in {quote(column.name)} may be one for each rater"
            readings = view.again(explode=[column.name], rating=[column.name])
            found += [one.doubted(doubt, by=-1) for one in readings if one.shape == "unnamed"]
    return found


def nested_readings(view: View) -> list[Reading]:
    """Readings with a row for each record of a list in nested JSON, and with the fields of the lists around it."""
    found = []
    for column in view.free:
        paths = paths_in(column) if view.aside.get(column.name) == NESTED else {}
        every = list(dict.fromkeys(filter(None, paths.values())))
        # Lists of one name under several keys are parts of one study, and a reading of one would lose the others.
        is_keyed = len({lists[-1][-1:] for lists in every}) < len(every)
        for lists in () if is_keyed else every[:_LEADING]:
            around = {
                ".".join((column.name, *path)): own for path, own in paths.items() if own and own == lists[: len(own)]
            }
            inner = {name for name, own in around.items() if own == lists}
            count = list_count(view.sheet.table.find(column.name), lists)
            readings = [one for one in view.again(explode=list(around)) if one.objection]
            if readings and readings[0].shape == "unnamed":
                # Without raters, a further factor shows only once the ratings are named.
                readings = view.again(**readings[0].options)
            found += [one for one in readings if _rates_records(one, inner, count)]
    return found


def _rates_records(reading: Reading, fields: set[str], lists: int) -> bool:
    """Whether the ratings are fields of the records, with a sign of raters, and no two `lists` of raters are pooled."""
    table, layout = reading.sheet.table, reading.sheet.layout
    if reading.shape not in ("long", "unnamed") or not {*(layout.rating or ())} <= fields:
        return False
    is_named = suggests(str(layout.rater), "rater")
    if layout.rater is not None and layout.rater not in fields:
        return is_named
    units = combined(table.select([name for name in layout.role_columns() if name != layout.rater]))
    ratings = table.select(layout.rating or ())[:_LEADING]
    agree = (within(units, CellKeys.of(one)).exceeds(0, 3) for one in ratings)
    return len(np.unique(units)) >= lists and (is_named or any(agree))


def _sizes(column: Column) -> list[int] | None:
    if not len(column.labels) or not all(isinstance(label, Listed) for label in column.labels):
        return None
    sizes = [*map(len, column.labels), 0]
    return [sizes[code] for code in column.codes.tolist()]


def filled_readings(view: View) -> list[Reading]:
    if view.layout.fill_down:
        return []
    sparse = [
        column.name
        for column in view.free[:_LEADING]
        if column.filled[0]
        and len(column.labels) > 1
        and column.filled_count <= 0.6 * len(column.codes)
        and np.diff(np.flatnonzero(column.filled)).min() > 1
    ]
    if not sparse:
        return []
    finding = f"{listing(map(quote, sparse))} may be written only once for each block of rows"
    return [
        replace(reading.doubted(finding), merit=reading.merit + 1, objection=(finding, frozenset(view.table.names)))
        for reading in view.again(fill_down=sparse)
        if reading.shape in ("long", "unnamed")
        and reading.objection
        and set(sparse) <= set(reading.sheet.layout.key_columns())
    ]


def finished_readings(view: View) -> list[Reading]:
    """Readings without the raters' work that was rejected or never handed in."""
    rated = {column.name for column in view.table.select(view.layout.rating or ())}
    for status in unfinished_in(view.free, view.layout):
        if status.column not in rated:
            remedy = Remedy("To keep it, add", where=status.where_kept)
            notice = note("unfinished-work", f"Work that is marked {status.in_words} does not count.", remedy)
            found = view.again(where=status.where_left_out)
            return [replace(one, notices=(*one.notices, notice)) for one in found if one.shape in _A_RATERS_ROWS]
    return []


def file_readings(view: View, keyed: list[Reading]) -> list[Reading]:
    """Readings of files per rater whose columns of ratings have different names, or that have no ids."""
    table, layout = view.table, view.layout
    if (
        table.origin is None
        or layout.rater not in (None, table.origin)
        or view.stated_roles.get(table.origin, "rater") != "rater"
    ):
        return []
    files, found = table.find(table.origin), []
    seen = {column.name: np.bincount(files.codes, column.filled, len(files.labels)) > 0 for column in view.rest}
    own = [
        [name for name, present in seen.items() if present[place] and not present.all()]
        for place in range(len(files.labels))
    ]
    if layout.rating is None and all(own):
        doubts = ["the files' columns have different names"] if any(len(names) > 1 for names in own) else []
        # Beside a variable that all the files have, their own columns are less likely to be one.
        is_shared = any(name in seen and seen[name].all() for one in keyed[:1] for name in one.rated)
        for names in list(zip(*(_on_shared_scales(view, own) or own), strict=False))[:_LEADING]:
            found += [reading.doubted(*doubts, by=is_shared - 0.5) for reading in view.again(rating=list(names))]
    if not layout.rating and (twins := _twins(view, files, keyed)):
        is_paired = any(not one.doubts for one in found)
        doubt = "; ".join(f"{quote(old)} may be {quote(new)} under another name" for old, new in [*twins.items()][:2])
        for one in view.again(rename=twins):
            if one.shape == "long" and not (is_paired and len(one.rated) == 1):
                one = replace(one, options={**one.options, "rename": twins | one.options["rename"]})
                found.append(replace(one.doubted(doubt), objection=(doubt, frozenset(table.names))))
    keys = (table.select(one.sheet.layout.role_columns()) for one in keyed if one.objection)
    if layout.join is None and layout.subject is None and not found and not any(key_set(own).is_unique for own in keys):
        doubt = "no column is clearly the subject id, which is needed to match the raters' files"
        found += [reading.doubted(doubt) for reading in view.again(join="position")]
    return found


def _twins(view: View, files: Column, keyed: list[Reading]) -> dict[str, str]:
    """For columns that some files lack, an earlier one in the other files that has their ids, or agrees with them."""
    free = [one for one in view.free if one.name not in view.table.origins and one.filled_count]
    has = {one.name: np.bincount(files.codes, one.filled, len(files.labels)) > 0 for one in free}
    partial = [one for one in free if not has[one.name].all()][: 4 * _LEADING]
    pairs = [(a, b) for a, b in combinations(partial, 2) if not (has[a.name] & has[b.name]).any() and not unlike(a, b)]
    for first, second in pairs:
        if shared_share(second, [first]) > 0.5 and not any(key_set([one, files]).repeats for one in (first, second)):
            return {second.name: first.name}
    if not (pairs and (ids := next((one.sheet.layout.subject for one in keyed if one.objection), None))):
        return {}
    subject, twins = combined(list(map(view.as_ids, view.table.select(ids)))), dict[str, str]()

    def paired(first: Column, second: Column) -> Agreement:
        rows = [np.flatnonzero(one.filled) for one in (first, second)]
        _, own, other = np.intersect1d(subject[rows[0]], subject[rows[1]], return_indices=True)
        return agreement(CellKeys.of(first.take(rows[0][own])), CellKeys.of(second.take(rows[1][other])))

    for found, first, second in sorted(((paired(a, b), a, b) for a, b in pairs), key=lambda one: -one[0].value):
        is_free = twins.keys().isdisjoint([first.name, second.name]) and second.name not in twins.values()
        if is_free and found.exceeds(0, 2) and not (has[first.name] & has[second.name]).any():
            twins[second.name] = first.name
            has[first.name] |= has[second.name]
    return twins


def _on_shared_scales(view: View, own: list[list[str]]) -> list[list[str]] | None:
    """Those of each file's own columns that are like one in the next file, if each file has any."""
    find = view.table.find
    kept = [
        [name for name in names if not all(unlike(find(name), find(other)) for other in others)]
        for names, others in zip(own, [*own[1:], own[0]], strict=True)
    ]
    return kept if all(kept) else None
