"""Columns for the nested fields that the user names by their dotted paths, such as meta.annotator."""

from collections.abc import Iterator, Sequence
from typing import Any

from agreekit.data.labels import Fields, Listed
from agreekit.reading.cells.lists import holds_records, members
from agreekit.reading.columns import Column
from agreekit.reading.table import ColumnName, globbed, require_cells


def nested_columns(columns: Sequence[Column], wanted: Sequence[ColumnName]) -> list[tuple[Column, bool]]:
    """Each new column, and whether its path leads through a list of records, so that it has an entry for each."""
    names = {column.name for column in columns}
    found: dict[str, tuple[Column, bool]] = {}
    for name in (name for name in wanted if isinstance(name, str) and name not in names):
        for column in (one for one in columns if name.startswith(f"{one.name}.") and holds_records(one)):
            known = dict.fromkeys(path for label in column.labels for path in _paths(label))
            dotted = [".".join((column.name, *path)) for path in known]
            picked = {dotted[place] for place in globbed(name, dotted)} | {name}
            require_cells(len(picked) * len(column.codes))
            for path, own in zip(known, dotted, strict=True):
                if own in picked and own not in names:
                    cells = column.relabelled(_at(label, path) for label in column.labels)
                    is_listed = any(_crosses_list(label, path) for label in column.labels)
                    found[own] = Column(own, cells.codes, cells.labels), is_listed
    return list(found.values())


def _paths(cell: Any) -> Iterator[tuple[str, ...]]:
    for record in members(cell):
        for key, value in record if isinstance(record, Fields) else ():
            yield from ((str(key), *rest) for rest in list(_paths(value)) or [()])


def _at(cell: Any, path: tuple[str, ...]) -> Any:
    if not path:
        return cell
    if isinstance(cell, Listed):
        return Listed(_at(member, path) for member in cell)
    return _at(dict(cell).get(path[0]), path[1:]) if isinstance(cell, Fields) else None


def _crosses_list(cell: Any, path: tuple[str, ...]) -> bool:
    return any(isinstance(_at(cell, path[:depth]), Listed) for depth in range(len(path)))
