"""A workbook: the tables for a journal, then a sheet of unrounded numbers for each. Text is only ever text."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from xlsxwriter import Workbook

from agreekit._util.text import count, printable, show
from agreekit.messages.errors import AgreementError, warn_of_doubts
from agreekit.messages.notices import warning
from agreekit.messages.syntax import Syntax
from agreekit.results.numbers import parts_of
from agreekit.results.report import Report, Table

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_NAME, _WIDEST = 1_048_575, 16_384, 31, 100
# Excel keeps 15 digits, so a longer id would be changed.
_LARGEST_WHOLE = 10**15
_LONGEST_TEXT = 32_767


def as_xlsx(report: Report, syntax: Syntax) -> bytes:
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        # With a fixed date, the same result gives the same bytes, which shows that an earlier copy was not edited.
        book.set_properties({"comments": printable(report.made_with or ""), "created": datetime(1980, 1, 1)})
        if any(table.caption for table in report.shown):
            _add_published(book, report.published)
        cut = sum(_add_sheet(book, name, table) for name, table in report.tables.items())
        sentence = (
            f"Cut short {count(cut, 'cell')}, since Excel holds {_LONGEST_TEXT:,} characters in each. CSV has no limit."
        )
        added = [warning("cells-cut", sentence)] if cut else []
        _add_sheet(book, "notes", _notes(replace(report, notices=(*report.notices, *added)), syntax))
    warn_of_doubts(added)
    return content.getvalue()


def _notes(report: Report, syntax: Syntax) -> Table:
    rows = list(report.facts.items())
    rows += [("Footnote", footnote) for table in report.tables.values() for footnote in table.footnotes]
    rows += [(notice.severity.capitalize(), notice.text(syntax)) for notice in report.notices]
    # Beside plain data, a row here would make a second table for whoever reads the file.
    return Table(("about", "note"), [*rows, ("Version", report.made_with)] if report.made_with and rows else rows)


def _add_published(book: Any, tables: Sequence[Table]) -> None:
    """The tables as Word has them, one below the other."""
    sheet, line, widest = _new_sheet(book, "table"), 0, dict[int, int]()
    style = cache(lambda **settings: book.add_format({"valign": "top", **settings}))
    for table in tables:
        for row in (table.columns, *table.rows):
            for column, cell in enumerate(row):
                widest[column] = min(max(widest.get(column, 0), len(cell) + 3), _WIDEST // 2)
    for column, width in widest.items():
        sheet.set_column(column, column, width)

    def put(column: int, cell: str, **settings: Any) -> None:
        before, mark, after = map(printable, parts_of(cell))
        if mark:
            pieces = filter(
                None, [before or " ", style(font_script=1), mark, *([style(**settings), f" {after}"] if after else [])]
            )
            sheet.write_rich_string(line, column, *pieces, style(**settings))
        else:
            _write_text(sheet, line, column, before, style(**settings))

    for table in tables:
        put(0, table.title, bold=True)
        sides, last = ["right" if right else "left" for right in table.numeric()], len(table.rows)
        for place, row in enumerate((table.columns, *table.rows)):
            line, rules = line + 1, {"top": int(place == 0), "bottom": int(place in (0, last))}
            for column, (cell, side) in enumerate(zip(row, sides, strict=True)):
                put(
                    column,
                    cell,
                    bold=place == 0,
                    align=side,
                    indent=int(column > 0 and side == "left"),
                    text_wrap=True,
                    **rules,
                )
        for footnote in table.footnotes:
            line += 1
            # Excel does not fit the height of merged cells to their text.
            sheet.set_row(line, 2 + 12.5 * math.ceil(len(footnote) / sum(widest.values())))
            sheet.merge_range(line, 0, line, max(len(widest) - 1, 1), "")
            put(0, footnote, text_wrap=True, font_size=9)
        line += 2
    sheet.hide_gridlines(2)


def _new_sheet(book: Any, name: str) -> Any:
    sheet = book.add_worksheet(_free_name(name, {one.name.lower() for one in book.worksheets()}))
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    return sheet


def _add_sheet(book: Any, name: str, table: Table) -> int:
    """Returns the number of cells that were too long."""
    if len(table.rows) > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS:
        size = f"{count(len(table.rows), 'row')} and {count(len(table.columns), 'column')}"
        raise AgreementError(f"A sheet cannot hold {size}. Choose a name that ends in .csv.", code="unknown-format")
    sheet, cut = _new_sheet(book, name), 0
    header = book.add_format({"bold": True, "top": 1, "bottom": 1})
    # The text format keeps a cell from turning into a formula or a number when it is edited.
    text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    # Excel shows longer text as hashes in that format.
    long_text = book.add_format({"text_wrap": True, "valign": "top"})
    rounded = book.add_format({"num_format": "0.000", "valign": "top"})
    general = book.add_format({"valign": "top"})
    for column, (title, *cells) in enumerate(zip(table.columns, *table.rows, strict=True)):
        _write_text(sheet, 0, column, printable(title), header)
        widest = max(len(title), 8)
        for row, cell in enumerate(cells, 1):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell, general)
            elif isinstance(cell, float):
                if math.isfinite(cell):
                    sheet.write_number(row, column, cell, rounded if 0.01 <= abs(cell) < 1e6 else general)
            elif isinstance(cell, int) and abs(cell) < _LARGEST_WHOLE:
                sheet.write_number(row, column, cell, general)
            elif cell is not None:
                shown = printable(show(cell))
                _write_text(sheet, row, column, shown, text if len(shown) < 256 else long_text)
                widest, cut = max(widest, len(shown)), cut + (len(shown) > _LONGEST_TEXT)
        sheet.set_column(column, column, min(widest + 2, _WIDEST))
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    return cut


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own rich text and would copy it into the file unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _free_name(name: str, taken: set[str]) -> str:
    stem = chosen = re.sub(r"[\[\]:*?/\\']", "_", printable(name))[:_LONGEST_NAME] or "table"
    copies = 1
    while chosen.lower() in taken:
        copies += 1
        chosen = f"{stem[: _LONGEST_NAME - 6]} {copies}"
    return chosen
