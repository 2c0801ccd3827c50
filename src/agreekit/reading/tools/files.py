"""The files that may be an export, as records."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from agreekit.data.labels import Fields, Listed
from agreekit.reading.formats.json_text import Document
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table
from agreekit.reading.texts import from_pair
from agreekit.reading.tools.work import Work

Record = Mapping[str, Any]
_LOOKED_AT = 200


@dataclass(frozen=True)
class Files:
    """`contents` are by the name that a rater would get from the file."""

    contents: Mapping[str, Document | Table]
    layout: Layout

    @property
    def are_json(self) -> bool:
        return all(isinstance(content, Document) for content in self.contents.values())

    def have(self, is_own: Callable[[Record], bool], flat: bool = False) -> bool:
        """Whether every file has such a record near its start. A `flat` export is also known by a table's header."""
        return all(
            any(isinstance(record, dict) and is_own(record) for record in map(from_pair, content.records[:_LOOKED_AT]))
            if isinstance(content, Document)
            else flat and is_own(dict.fromkeys(content.names))
            for content in self.contents.values()
        )

    @cached_property
    def _records(self) -> dict[str, list[Any]]:
        return {
            name: list(map(from_pair, one.records)) if isinstance(one, Document) else _rows(one)
            for name, one in self.contents.items()
        }

    @cached_property
    def rows(self) -> list[Record]:
        """Without the broken records."""
        return [record for records in self._records.values() for record in records if isinstance(record, dict)]

    def records(self, work: Work) -> Iterator[Record]:
        """Keeps `work` told of the file and the line that it is at."""
        for work.file, content in self.contents.items():
            work.notices += content.notices
            records = self._records[work.file]
            lines = range(1, len(records) + 1) if content.lines is None else content.lines.tolist()
            for work.line, record in zip(lines, records, strict=True):
                if isinstance(record, dict):
                    yield record
                else:
                    work.fault("broken record", "", None)


def _rows(table: Table) -> list[Any]:
    every = np.arange(table.rows)
    columns = ([_as_json(cell) for cell in column.cells(every)] for column in table.columns)
    return [dict(zip(table.names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _as_json(cell: Any) -> Any:
    if isinstance(cell, Fields):
        return {name: _as_json(value) for name, value in cell}
    if isinstance(cell, Listed):
        return list(map(_as_json, cell))
    if isinstance(cell, str) and not cell.strip():
        return None
    return cell.item() if isinstance(cell, np.generic) else cell


def names_for(paths: Sequence[Path]) -> list[str]:
    """Tools give every export the same file name, so the folder may be what tells the raters apart."""
    stems = [path.resolve().name if path.is_dir() else path.stem for path in paths]
    whole = [Path(os.path.abspath(path)) for path in paths]
    # The folders that all files share would make the names depend on where the study is kept.
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, levels)))
    candidates = (stems, [path.parent.name for path in whole], ["/".join(path.parts[shared:]) for path in whole])
    return next(names for names in candidates if len(set(names)) == len(names))
