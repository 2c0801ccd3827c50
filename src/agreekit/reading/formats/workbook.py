"""Which sheets of a workbook to read, and the cells of each as a grid."""

import io
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from agreekit._util.arrays import spans
from agreekit._util.text import listing, quote, unknown
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note
from agreekit.reading.columns import Column, coded_column
from agreekit.reading.formats.ods import CONTENT_PART, survey_ods
from agreekit.reading.formats.paths import opening
from agreekit.reading.formats.survey import Range, Survey, cell_name
from agreekit.reading.formats.xlsx import WORKBOOK_PART, survey_xlsx
from agreekit.reading.table import ColumnNames, Table, as_list, globbed, matching
from agreekit.reading.values import EXACT_IN_FLOAT

_OFFERED = 4


def read_workbook(data: bytes, wanted: ColumnNames | None) -> dict[str, Table]:
    """The wanted sheets as grids, or else the only visible sheet that holds a table."""
    with opening("a workbook"):
        book = _Book(data)
        names, passed_over = _sheet_names("*" if wanted is None else wanted, book.visible, book.hidden)
        grids = {name: book.grid(name) for name in names}
    tables = {name: grid for name, grid in grids.items() if sum(column.filled_count > 1 for column in grid.columns) > 1}
    if wanted is None and len(tables) > 1:
        each = [Remedy("To read one alone, use", sheet=name) for name in list(tables)[:_OFFERED]]
        widths = [len(grid.columns) for grid in tables.values()]
        usual = max(widths, key=widths.count)
        alike = [name for name, width in zip(tables, widths, strict=True) if width == usual]
        some = alike if 1 < len(alike) < len(tables) else "*"
        every = Remedy("If they are raters, variables or sessions, read them together with", sheet=some)
        raise AgreementError(
            f"It has several sheets with tables ({listing(map(quote, tables))}).",
            *((every, *each) if len(alike) > 1 else (*each, every)),
            code="several-sheets",
        )
    tables = tables or dict([max(grids.items(), key=lambda item: bool(item[1].columns))])
    notes = [
        note(code, f"Set aside sheet {listing(map(quote, sheets))}: {reason}.")
        for code, reason, sheets in (
            ("sheet-without-table", "no table", [name for name in grids if name not in tables]),
            ("hidden-sheet", "hidden", passed_over),
        )
        if sheets
    ]
    first = next(iter(tables))
    return tables | {first: tables[first].noting(*notes)}


def visible_sheets(data: bytes) -> list[str]:
    with opening("a workbook"):
        return _Book(data).visible


class _Book:
    """Surveys each sheet before calamine loads it, since one stray cell can make calamine ask for gigabytes."""

    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") and is_zipfile(io.BytesIO(data)) else None
        parts = archive.namelist() if archive else []
        self.xlsx = archive if WORKBOOK_PART in parts else None
        # An OpenDocument workbook is loaded whole when it is opened.
        self.surveys = survey_ods(archive) if archive and CONTENT_PART in parts else {}
        for name, survey in self.surveys.items():
            survey.require_compact(name)
        self.book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in self.book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.hidden = [sheet.name for sheet in sheets if sheet.name not in self.visible]

    def grid(self, name: str) -> Table:
        survey = survey_xlsx(self.xlsx, name) if self.xlsx else self.surveys.get(name)
        if survey is not None:
            survey.require_compact(name)
            return _grid(self.book.get_sheet_by_name(name, load_merged_cells=False), survey)
        # The binary formats can be measured only once loaded, and hold at most about one cell for each byte.
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=True)
        rows, columns = (last + 1 for last in sheet.end or (-1, -1))
        survey = Survey(rows, columns, filled_cells=self.size, filled_columns=columns)
        survey.require_compact(name)
        return _grid(sheet, replace(survey, merged=sheet.merged_cell_ranges))


def _sheet_names(wanted: ColumnNames, visible: list[str], hidden: list[str]) -> tuple[list[str], list[str]]:
    """The sheets to read, and the hidden ones that a pattern would have taken. Positions count the visible sheets."""
    found: list[str] = []
    passed_over: list[str] = []
    for name in as_list(wanted):
        if str(name) in hidden:
            found.append(str(name))
            continue
        places = globbed(name, visible) or matching(name, visible)
        if not places and str(name).isdecimal() and 0 <= (place := int(name) - isinstance(name, str)) < len(visible):
            places = [place]
        if not places:
            raise AgreementError(unknown("sheet", name, visible + hidden))
        found += [visible[place] for place in places]
        passed_over += [hidden[place] for place in globbed(name, hidden)]
    if not found:
        raise AgreementError("`sheet` needs the name of at least one sheet.")
    return list(dict.fromkeys(found)), [name for name in dict.fromkeys(passed_over) if name not in found]


def _grid(sheet: CalamineSheet, survey: Survey) -> Table:
    """Every row from the sheet's first, and the columns from the first that holds anything."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    width = max(survey.columns, len(rows[0]) if rows else 0)
    if rows and len(rows[0]) < width:
        rows = [row + [None] * (width - len(row)) for row in rows]
    rows += [[None] * width for _ in range(len(rows), survey.rows)]
    for (row, place), value in survey.corrections.items():
        rows[row][place] = value
    banners = _banners(rows, survey.merged)
    filled = _fill_merged(rows, survey.merged)
    columns = _columns(rows, width)
    first = next((place for place, column in enumerate(columns) if len(column.labels)), width)
    named = tuple(replace(column, name=f"column{place}") for place, column in enumerate(columns[first:], 1))
    table = Table(named, np.arange(1, len(rows) + 1), named=False, is_grid=True, banners=banners)
    if not filled:
        return table
    ranges = listing((f"{cell_name(start)}:{cell_name(end)}" for start, end in filled), len(filled))
    return table.noting(note("merged-cells", f"Read the value of merged cells as standing in each of them ({ranges})."))


def _columns(rows: list[list[Any]], width: int) -> list[Column]:
    numbers: list[defaultdict[Any, int]] = [defaultdict(count().__next__) for _ in range(width)]
    codes = np.empty((width, len(rows)), dtype=np.int32)
    # The cells lie in memory row by row, so going down a whole column would miss the processor's cache at each one.
    for part in spans(len(rows), width):
        for known, own, cells in zip(numbers, codes, zip(*rows[part], strict=True), strict=True):
            try:
                own[part] = np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))
            except TypeError:
                own[part] = [known[cell.value if isinstance(cell, CellError) else cell] for cell in cells]
    return [coded_column("", own, list(map(_as_shown, known))) for known, own in zip(numbers, codes, strict=True)]


def _as_shown(cell: Any) -> Any:
    """A workbook holds every number as a float, but the id 7 is not to be shown as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) <= EXACT_IN_FLOAT else cell


def _banners(rows: list[list[Any]], merged: list[Range]) -> frozenset[str]:
    """The texts that are merged across columns wherever they stand."""
    starts = (start for start, end in merged if end[1] > start[1] and start[0] < len(rows))
    across = Counter(cell for top, left in starts for cell in rows[top][left : left + 1] if isinstance(cell, str))
    every = (
        Counter(cell for row in rows for cell in row if isinstance(cell, str) and cell in across) if across else across
    )
    return frozenset(text for text, times in across.items() if every[text] == times)


def _fill_merged(rows: list[list[Any]], merged: list[Range]) -> list[Range]:
    """Copy each merged value to the rest of its range, and return the ranges that were filled."""
    filled, texts = [], None
    for (top, left), (bottom, right) in merged:
        value = rows[top][left] if top < len(rows) and left < len(rows[top]) else None
        if value is None or (top, left) == (bottom, right):
            continue
        if right > left and isinstance(value, str) and sum(cell is not None for cell in rows[top]) == 1:
            # Text that is alone in its row is a title, unless the rows of the table have it as a rating.
            texts = texts if texts is not None else _texts_after_first_cell(rows)
            if value not in texts:
                continue
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [value] * len(row[left : right + 1])
        filled.append(((top, left), (bottom, right)))
    return filled


def _texts_after_first_cell(rows: list[list[Any]]) -> set[str]:
    values = ([cell for cell in row if cell is not None] for row in rows)
    return {cell for row in values for cell in row[1:] if isinstance(cell, str)}
