"""Nested JSON whose keys are data, as in {item: {rater: scores}}, as a table with a column for each level of keys."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

import numpy as np

from agreekit._util.text import listing, quote, show, unknown
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note
from agreekit.reading.columns import Column, object_column
from agreekit.reading.formats.frames import as_table
from agreekit.reading.table import Table, distinct_names, require_cells

OUTER = "outer_"
_MOST_PATHS = 4
_LONGEST_PATH = 8
_SAMPLED = 2000
_NESTED = (dict, list)


def unnested(document: Any, path: str) -> Table:
    """A row for each value at the end of the path. The fields that the path passes by are columns too."""
    values, columns, notices = [document], list[Column](), list[Notice]()
    steps, level = path.split("."), 0
    for place, step in enumerate(steps, 1):
        if stray := [value for value in values if not (value is None or isinstance(value, _NESTED))]:
            raise AgreementError(f"`unnest` meets the value {quote(stray[0])} before the end of {quote(path)}.")
        taken = _keys_for(step, values, _NESTED if place < len(steps) else (dict,))
        others = [{key: one for key, one in _entries(value) if key not in taken} for value in values]
        if columns:
            columns += _fields(others)
        elif others[0]:
            notices.append(keys_set_aside(".".join(steps[:place]), others[0]))
        found = [(row, key, one) for row, value in enumerate(values) for key, one in _entries(value) if key in taken]
        require_cells(len(found) * (len(columns) + 1))
        in_lists = any(isinstance(value, list) for value in values)
        rows, keys, values = map(list, zip(*found, strict=True))
        owners = np.array(rows)
        columns = [column.take(owners) for column in columns]
        if "*" in step:
            level += 1
            columns.append(object_column(f"{'place' if in_lists else 'key'}{level}", keys))
    inner = _fields([one if isinstance(one, dict) else {} if one is None else {"value": one} for one in values])
    # The inner field keeps a name that both have, since an outer label is the reference and not the rating.
    own = [column.name for column in inner]
    names = distinct_names([*(f"{OUTER * (column.name in own)}{column.name}" for column in columns), *own])
    columns += inner
    named = tuple(replace(column, name=name) for column, name in zip(columns, names, strict=True))
    return Table(named, np.arange(1, len(values) + 1), named=True, notices=tuple(notices))


def _keys_for(step: str, values: list[Any], deeper: tuple[type, ...]) -> set[Any]:
    """The keys that the step takes. Beside some that lead `deeper`, one that never does is a field, such as a text."""
    every = dict.fromkeys(key for value in values for key, _ in _entries(value))
    fitting = {key for key in every if (fnmatchcase(show(key), step) if "*" in step else show(key) == step)}
    if not fitting:
        raise AgreementError(unknown("key for `unnest` called", step, list(map(show, every))))
    if any(isinstance(value, list) for value in values):
        return fitting
    return fitting & {key for value in values for key, one in _entries(value) if isinstance(one, deeper)} or fitting


def levels_among(names: Iterable[str]) -> list[str]:
    """The columns that `unnested` made of keys and of places in lists."""
    return [name for name in names if re.fullmatch(r"(key|place)\d", name)]


def keys_set_aside(read: str, others: Iterable[Any]) -> Notice:
    return note("keys-set-aside", f"Read the table under {quote(read)}, and set aside {listing(map(quote, others))}.")


def _entries(value: Any) -> Iterable[tuple[Any, Any]]:
    """The keys of a list are its places, from 1."""
    return value.items() if isinstance(value, dict) else enumerate(value or (), 1)


def _fields(records: list[dict[Any, Any]]) -> tuple[Column, ...]:
    return as_table(records).columns if any(records) else ()


def paths_to_offer(document: Any) -> list[str]:
    """They follow from the structure alone. What the keys stand for is for the user to say."""
    paths = (".".join(steps) for steps in _paths([document], ()) if "*" in steps and len(steps) > 1)
    return list(islice(paths, _MOST_PATHS))


def _paths(values: list[Any], steps: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    values = [value for value in values if value is not None][:_SAMPLED]
    if len(steps) == _LONGEST_PATH or set(map(type, values)) not in ({dict}, {list}):
        yield steps
        return
    entries = [entry for value in values for entry in _entries(value)]
    nested: dict[Any, list[Any]] = {}
    for key, one in entries:
        if isinstance(one, _NESTED):
            nested.setdefault(key, []).append(one)
    # The fields of records recur in most of them. Keys that do not, such as the workers of a crowd, are data.
    is_sparse = 2 * len(entries) < len({key for key, _ in entries}) * len(values)
    # So are keys under which the same keys come again.
    inner = [{key for one in own for key, _ in _entries(one)} for own in islice(nested.values(), _SAMPLED)]
    are_alike = len(set().union(*inner)) < sum(map(len, inner))
    if isinstance(values[0], list) and all(isinstance(one, str) for _, one in entries):
        # Where no list repeats a label, the lists are sets and their order means nothing.
        yield steps if all(len(set(value)) == len(value) for value in values) else (*steps, "*")
        return
    if not nested and isinstance(values[0], dict) and len(entries) > len(values) ** 2 and not is_sparse:
        # A record has fewer fields than there are records.
        yield (*steps, "*")
    if isinstance(values[0], list) or is_sparse or are_alike:
        yield from _paths([one for key, one in entries if key in nested or not nested], (*steps, "*"))
        if isinstance(values[0], list) or len(nested) > _MOST_PATHS or len(set(map(frozenset, inner))) < 2:
            return
    for key in islice(nested, _MOST_PATHS):
        if isinstance(key, str) and not set(key) & set(".*"):
            yield from _paths(nested[key], (*steps, key))
    yield steps
