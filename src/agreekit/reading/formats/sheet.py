"""The cells of one sheet as a grid."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from agreekit._util.text import listing
from agreekit.messages.notices import note
from agreekit.reading.columns import Column, object_column
from agreekit.reading.formats.survey import Range, Survey, cell_name
from agreekit.reading.table import Table
from agreekit.reading.values import EXACT_IN_FLOAT

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def sheet_grid(sheet: "CalamineSheet", survey: Survey) -> Table:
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
    columns = [_column([row[place] for row in rows]) for place in range(width)]
    first = next((place for place, column in enumerate(columns) if len(column.labels)), width)
    named = tuple(replace(column, name=f"column{place}") for place, column in enumerate(columns[first:], 1))
    table = Table(named, np.arange(1, len(rows) + 1), named=False, is_grid=True, banners=banners)
    if not filled:
        return table
    ranges = listing((f"{cell_name(start)}:{cell_name(end)}" for start, end in filled), len(filled))
    return table.noting(note("merged-cells", f"Read the value of merged cells as standing in each of them ({ranges})."))


def _column(cells: list[Any]) -> Column:
    from python_calamine import CellError

    kinds = set(map(type, cells))
    if CellError in kinds:
        cells = [cell.value if isinstance(cell, CellError) else cell for cell in cells]
    column = object_column("", cells)
    # A workbook holds every number as a float, but the id 7 is not to be shown as 7.0.
    for place, label in enumerate(column.labels.tolist() if float in kinds else ()):
        if isinstance(label, float) and label.is_integer() and abs(label) <= EXACT_IN_FLOAT:
            column.labels[place] = int(label)
    return column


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
