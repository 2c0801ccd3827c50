"""Columns made from the parts of another: the fields of nested records, and the pieces of an id."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from agreekit._util.text import quote, show
from agreekit.data.labels import Fields, Listed
from agreekit.messages.errors import AgreementError
from agreekit.reading.cells.lists import holds_records, members
from agreekit.reading.columns import Column
from agreekit.reading.table import ColumnName, Table, globbed, require_cells

_BETWEEN_PARTS = "_|/:- "
_WORD_OR_NUMBER = re.compile(r"\d+|\D+")

FieldPath = tuple[str, ...]


def with_split(table: Table, column: Column) -> Table:
    if not (parts := split_column(column)):
        raise AgreementError(
            f"The values of {quote(column.name)} cannot be split, since they do not all have as many parts."
        )
    if taken := [part.name for part in parts if part.name in table.places]:
        raise AgreementError(f"There is a column {quote(taken[0])} already. Give it another name with `rename`.")
    if column is table.index:
        return replace(table, columns=(*table.columns, *parts), index=None)
    # The other columns keep their positions, by which options may name them.
    columns = (parts[0] if one is column else one for one in table.columns)
    return replace(table, columns=(*columns, *parts[1:]))


def split_column(column: Column) -> list[Column]:
    """For ids such as day1_case3, the columns id.1 and id.2. It takes the first way that cuts all into as many."""
    texts = list(map(show, column.labels.tolist()))
    ways: list[Callable[[str], Sequence[str]]] = [
        *(operator.methodcaller("split", mark) for mark in _BETWEEN_PARTS),
        _WORD_OR_NUMBER.findall,
    ]
    for cut in ways:
        if texts and (size := len(cut(texts[0]))) > 1 and all(len(cut(text)) == size for text in texts):
            parts = enumerate(zip(*map(cut, texts), strict=True), 1)
            return [replace(column.relabelled(own), name=f"{column.name}.{place}") for place, own in parts]
    return []


def nested_columns(table: Table, wanted: Sequence[ColumnName]) -> list[tuple[Column, int]]:
    """Each new column, and through how many lists of records its path leads. Its cells are lists that deep."""
    asked = [name for name in wanted if isinstance(name, str) and name not in table.places]
    if not asked:
        return []
    found: dict[str, tuple[Column, int]] = {}
    for column in table.columns:
        own = [name for name in asked if name.startswith(f"{column.name}.")]
        if not own or not holds_records(column):
            continue
        known = paths_in(column)
        dotted = [".".join((column.name, *path)) for path in known]
        picked = {*own, *(dotted[place] for name in own for place in globbed(name, dotted))} - table.places.keys()
        require_cells(len(picked) * len(column.codes))
        for path, name in zip(known, dotted, strict=True):
            if name in picked:
                cells = column.relabelled(_at(label, path) for label in column.labels)
                found[name] = Column(name, cells.codes, cells.labels), len(known[path])
    return list(found.values())


def list_count(column: Column, lists: tuple[FieldPath, ...]) -> int:
    """How many of the innermost of these lists have entries, in all the rows."""

    def count(cell: Any, depth: int) -> int:
        if not isinstance(cell, Listed):
            return 0
        return bool(cell) if depth == 1 else sum(count(one, depth - 1) for one in cell)

    return int(column.uses @ [count(_at(label, lists[-1]), len(lists)) for label in column.labels])


def paths_in(column: Column) -> dict[FieldPath, tuple[FieldPath, ...]]:
    """The path to each value in nested records, with the paths of the lists on the way."""
    found: dict[FieldPath, tuple[FieldPath, ...]] = {}

    def visit(cell: Any, path: FieldPath, lists: tuple[FieldPath, ...]) -> None:
        records = [record for record in members(cell) if isinstance(record, Fields) and record]
        if path and not records:
            found[path] = max(found.get(path, ()), lists, key=len)
        for record in records:
            for key, value in record:
                visit(value, (*path, str(key)), (*lists, path) if isinstance(cell, Listed) else lists)

    for label in column.labels:
        visit(label, (), ())
    return found


def _at(cell: Any, path: FieldPath) -> Any:
    if not path:
        return cell
    if isinstance(cell, Listed):
        return Listed(_at(member, path) for member in cell)
    return _at(dict(cell).get(path[0]), path[1:]) if isinstance(cell, Fields) else None
