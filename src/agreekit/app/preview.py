"""The top and the end of each sheet as the file has them, with what became of each row."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agreekit._util.text import show
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.paths import WORKBOOKS
from agreekit.reading.layout import Layout
from agreekit.reading.rows.header import header_lines
from agreekit.reading.source import Sheet, Source
from agreekit.reading.table import Table

_TOP, _END, _ASIDE, _MOST_SHEETS, _MOST_COLUMNS = 7, 5, 10, 12, 150
HEADER, ASIDE = "header", "set aside"


class Row(NamedTuple):
    line: int
    # `HEADER`, `ASIDE`, or nothing for a row of ratings.
    mark: str
    cells: list[str]
    follows_gap: bool


class Preview(NamedTuple):
    name: str
    # Empty where the header is among the rows.
    header: list[str]
    rows: list[Row]
    size: tuple[int, int]


@lru_cache(maxsize=1)
def sheet_names(files: tuple[Path, ...]) -> list[str]:
    """An upload gives all files new paths, so the workbooks need not be opened again for each choice."""
    from agreekit.reading.formats.workbook import visible_sheets

    names: list[str] = []
    for path in (path for path in files if path.suffix.lower() in WORKBOOKS):
        # A workbook that cannot be opened is reported when it is read.
        with suppress(AgreementError):
            own = visible_sheets(path.read_bytes())
            names += own if len(own) > 1 else []
    return list(dict.fromkeys(names))


def previews(source: Source, layout: Layout, sheet: Sheet | None) -> list[Preview]:
    """Without the `sheet`, which is the outcome of reading, no row is marked."""
    if sheet is not None and sheet.export is not None:
        return [_preview("The export, as a table", sheet.table, layout, None)]
    raw = {name: table for name, (_, table) in source.tables(layout).items()}
    kept: dict[str, np.ndarray | None] = dict.fromkeys(raw)
    if sheet is not None and len(raw) == 1:
        kept = dict.fromkeys(raw, sheet.table.lines)
    elif sheet is not None:
        own = {name: table.lines for name, (table, _) in source.rows(layout).items()}
        # Stacking numbers the rows anew, so `kept` is what the conditions left of all sheets in turn.
        ends, is_kept = np.cumsum(list(map(len, own.values()))), sheet.table.kept_rows()
        parts = np.split(is_kept if len(is_kept) == ends[-1] else np.ones(ends[-1], bool), ends[:-1])
        kept = {name: lines[part] for (name, lines), part in zip(own.items(), parts, strict=True)}
    return [_preview(name, table, layout, kept[name]) for name, table in list(raw.items())[:_MOST_SHEETS]]


def _preview(name: str, table: Table, layout: Layout, kept: np.ndarray | None) -> Preview:
    filled, marks = np.flatnonzero(table.filled_rows), np.zeros(table.rows, dtype=np.int8)
    if kept is not None:
        marks[~np.isin(table.lines, kept)] = 1
        marks[np.isin(table.lines, header_lines(table, layout) if table.is_grid else [])] = 2
    places = np.unique(np.concatenate([filled[:_TOP], filled[-_END:], filled[marks[filled] > 0][:_ASIDE]]))
    columns, after_gap = table.columns[:_MOST_COLUMNS], np.diff(np.searchsorted(filled, places), prepend=-1) > 1
    cells = zip(*(["" if cell is None else show(cell) for cell in one.cells(places)] for one in columns), strict=True)
    rows = [
        Row(int(table.lines[place]), ("", ASIDE, HEADER)[marks[place]], list(own), bool(gap))
        for place, own, gap in zip(places, cells, after_gap, strict=False)
    ]
    return Preview(
        name, [] if table.is_grid else [one.name for one in columns], rows, (len(filled), len(table.columns))
    )
