"""Cells that hold several labels."""

import ast
import json
import operator
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from agreekit.data.labels import Fields, Listed
from agreekit.data.marks import surely_marks
from agreekit.reading.columns import SEVERAL, Column
from agreekit.reading.formats.series import column_of
from agreekit.reading.values import plain

# Round brackets count only around texts or whole numbers as Python writes them, since (1,234) may be a number.
_LITERAL = re.compile(r"""\[.*]|{.*}|\((['"].*|\d+,|\d+(, \d+)+)?\)""", re.DOTALL)
_LONGEST_LITERAL = 100_000
_LONGEST_REMEMBERED = 200


def members(label: Any) -> Iterable[Any]:
    return label if isinstance(label, SEVERAL) else (label,)


def holds_lists(column: Column) -> bool:
    return column.labels.dtype == object and any(
        issubclass(kind, SEVERAL) for kind in set(map(type, column.labels[:200]))
    )


def holds_records(column: Column) -> bool:
    """Whether cells have parts with names, or lists within lists, as the exports of annotation tools do."""
    if column.labels.dtype.kind != "O":
        return False
    labels = column.labels[:200]
    parts = chain.from_iterable(map(members, labels)) if holds_lists(column) else labels
    return any(issubclass(kind, Fields | Listed) for kind in set(map(type, parts)))


def holds_marks(column: Column) -> bool:
    return column.labels.dtype == object and any(map(surely_marks, column.labels[:200]))


def with_lists(column: Column) -> Column:
    """Lists that a program wrote out as text, such as ['a', 'b'] or {"choices": ["a", "b"]}, as lists again."""
    if column.labels.dtype != object or column.scale is not None:
        return column
    labels = column.labels.tolist()
    found = [label if type(label) is str and label[:1] not in "[{(" else _listed(label) for label in labels]
    if all(map(operator.is_, found, labels)):
        return column
    cells = column_of(column.name, found)
    return Column(column.name, np.concatenate([cells.codes, [len(cells.labels)]])[column.codes], cells.labels)


def _listed(label: Any) -> Any:
    if isinstance(label, str):
        if not _LITERAL.fullmatch(label) or len(label) >= _LONGEST_LITERAL:
            return label
        return _remembered(label) if len(label) < _LONGEST_REMEMBERED else _parsed(label)
    return _choices_in(dict(label), label) if isinstance(label, Fields) else label


def _parsed(text: str) -> Any:
    value: Any = text
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(text)
            break
    return plain(_choices_in(value, value))


# Raters share most of their lists, and detection has seen them before they are read.
_remembered = lru_cache(maxsize=1 << 16)(_parsed)


def _choices_in(value: Any, otherwise: Any) -> Any:
    if isinstance(value, dict) and list(value) == ["choices"] and isinstance(value["choices"], list | Listed):
        return frozenset(map(str, value["choices"]))
    return otherwise
