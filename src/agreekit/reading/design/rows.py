"""The factors in the rows of a table whose columns of ratings are known."""

from collections.abc import Sequence
from dataclasses import replace
from math import comb

import numpy as np

from agreekit._util.text import quote
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import SHORTEST_SERIES, best_ids
from agreekit.reading.design.keys import candidates, completed, key_set, key_sets
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import (
    IGNORE,
    MOST_QUESTIONS,
    Found,
    Structure,
    claim_to_be_subject,
    keys_found,
    may_be_clusters,
)
from agreekit.reading.words import suggests


def with_rows(view: View, structure: Structure, are_raters: bool) -> Structure:
    """The structure with the factors of its rows. `are_raters` says that its columns are known to be raters."""
    others = other_columns(view.free, structure.columns)
    stated, names = view.stated_keys, {column.name for column in others}
    pool = candidates([view.as_ids(column) for column in others if not _is_tally(column)], view.table.origins)
    # A caller who says that the table is wide has said that its rows are subjects.
    if (keys := _keys(view, stated, [] if view.expected.wide and view.layout.raters else pool)) is not None:
        has_subject = any(list(one.merits) == ["subject"] for one in structure.headers)
        found = keys_found(view, keys, structure.columns, has_subject=has_subject)
        is_rater = [
            one for one, key in zip(found, keys, strict=True) if suggests(key.name, "rater") and len(one.merits) > 1
        ]
        return replace(structure, keys=found, merit=structure.merit - 1.5 * bool(is_rater and not are_raters))
    found, implied, doubts = keys_found(view, stated, structure.columns), dict(structure.implied), structure.doubts
    ids = best_ids({name: why for name, why in view.aside.items() if name in names}) or _numbering(view, others)
    if ids is not None and view.layout.frequency is None:
        implied["subject"] = [ids]
    options = dict(structure.options)
    for column in pool:
        is_origin = column.name in view.table.origins and ids is None and view.table.index is None
        if is_origin or (suggests(column.name, "variable") and len(column.labels) <= MOST_QUESTIONS):
            found.append(Found.in_column(view, column, {"variable": 0.4, "condition": 0.1, IGNORE: 0.2 * is_origin}))
        elif suggests(column.name, "rater") and not are_raters:
            doubts += (f"{quote(column.name)} seems to name raters",)
            options[IGNORE] = [*options.get(IGNORE, ()), column.name]
    called = [one for one in pool if suggests(one.name, "id", "person", "thing") and one.name not in view.table.origins]
    group = max(called, key=lambda one: (suggests(one.name, "id", "person"), len(one.labels)), default=None)
    is_open = view.layout.cluster is None and view.layout.frequency is None
    if group is not None and is_open and may_be_clusters(view, group, view.table.rows):
        if are_raters or (ids is not None and suggests(group.name, "id", "person")):
            implied["cluster"] = group.name
        else:
            doubts += (f"{quote(group.name)} looks like an id but repeats",)
            found.append(Found.in_column(view, group, {"cluster": 0.0, "subject": key_set([group]).is_unique - 0.5}))
    return replace(structure, keys=found, by_row=True, implied=implied, doubts=doubts, options=options)


def _numbering(view: View, others: Sequence[Column]) -> str | None:
    """A column of shuffled numbers that can name the subjects. Before the ratings were known, it could be ranks."""
    for column in others if view.table.index is None else ():
        whole = view.sheet.table.find(column.name)
        if whole.is_distinct and whole.is_numeric and len(whole.labels) >= max(SHORTEST_SERIES, len(whole.codes) / 2):
            steps = np.diff(np.sort(whole.numbers))
            is_first = column.name == view.table.names[0] and not (steps % 1).any()
            if (is_first or (steps == 1).all()) and not suggests(column.name, "frequency", "covariate"):
                return column.name
    return None


def _keys(view: View, stated: list[Column], pool: list[Column]) -> Sequence[Column] | None:
    """The columns that tell the rows apart by design and not by chance, if any do."""
    has_subject = view.layout.subject is not None
    if has_subject and (not pool or not key_set(stated).repeats):
        return stated
    tried = comb(len(pool), 1 if stated else 2)
    sets = key_sets(pool, stated, added=1 if stated else 2)
    if pool and not any(not keys.repeats for keys in sets):
        start = stated if has_subject else [*stated, max(pool, key=_claim)]
        sets += completed(start, other_columns(pool, start))
    sets = [
        keys
        for keys in sets
        if keys.is_evident(tried)
        or keys.is_crossed
        or (not keys.repeats and ((stated and not has_subject) or _repeats_some_subjects(keys.columns)))
    ]
    best = max(
        sets,
        key=lambda keys: (
            not keys.repeats,
            any(suggests(column.name, "variable", "session", "occasion") for column in keys.columns),
            -len(keys.columns),
            -keys.chance,
        ),
        default=None,
    )
    if best is None or (best.repeats and not has_subject and "ids" in view.aside.values()):
        return stated if has_subject else None
    return best.columns


def _repeats_some_subjects(keys: Sequence[Column]) -> bool:
    """Whether a second key is called a session, or has one level for all the subjects and others for some of them."""
    subject, *others = sorted(keys, key=claim_to_be_subject, reverse=True)
    if len(others) != 1:
        return False
    is_called = suggests(others[0].name, "session", "occasion") and suggests(subject.name, "id", "thing", "person")
    return is_called or bool(others[0].uses.max() == np.count_nonzero(subject.uses) >= SHORTEST_SERIES)


def _claim(column: Column) -> tuple[bool, tuple[bool, int]]:
    return suggests(column.name, "id", "thing", "person"), claim_to_be_subject(column)


def _is_tally(column: Column) -> bool:
    """Whether a column such as "n" holds frequencies. If it only numbered the subjects, it would skip no number."""
    return (
        suggests(column.name, "frequency") and column.is_numeric and bool((np.diff(np.sort(column.numbers)) > 1).any())
    )
