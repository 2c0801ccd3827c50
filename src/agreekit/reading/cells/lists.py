"""Cells that hold several labels."""

import ast
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from agreekit.data.labels import Fields, Listed
from agreekit.reading.columns import Column
from agreekit.reading.formats.frames import column_of

_LONGEST_LITERAL = 100_000


def members(label: Any) -> Iterable[Any]:
    return label if isinstance(label, Listed | frozenset) else (label,)


def holds_lists(column: Column) -> bool:
    return column.labels.dtype == object and any(isinstance(label, Listed | frozenset) for label in column.labels[:200])


def holds_records(column: Column) -> bool:
    """Whether cells have parts with names, or lists within lists, as the exports of annotation tools do."""
    return column.labels.dtype == object and any(
        isinstance(part, Fields | Listed) for label in column.labels[:200] for part in members(label)
    )


def with_lists(column: Column) -> Column:
    """Lists that a program wrote out as text, such as ['a', 'b'] or {"choices": ["a", "b"]}, as lists again."""
    if column.labels.dtype != object or column.scale is not None:
        return column
    found = [_listed(label) for label in column.labels]
    if all(new is old for new, old in zip(found, column.labels, strict=True)):
        return column
    cells = column_of(column.name, found)
    return Column(column.name, np.concatenate([cells.codes, [len(cells.labels)]])[column.codes], cells.labels)


def _listed(label: Any) -> Any:
    value = dict(label) if isinstance(label, Fields) else label
    if isinstance(label, str) and label[:1] + label[-1:] in ("[]", "{}") and len(label) < _LONGEST_LITERAL:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(label)
                break
    if isinstance(value, dict) and list(value) == ["choices"] and isinstance(value["choices"], list | Listed):
        return frozenset(map(str, value["choices"]))
    return label if isinstance(label, Fields) else value
