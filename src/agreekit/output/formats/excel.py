"""A workbook with a sheet for each table, in which numbers are unrounded numbers and text is only text."""

import io
import math
import re
from typing import Any

from xlsxwriter import Workbook

from agreekit._util.text import count, printable, show
from agreekit.messages.errors import AgreementError
from agreekit.messages.syntax import Syntax
from agreekit.results import numbers
from agreekit.results.report import Report, Table

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_NAME, _WIDEST = 1_048_575, 16_384, 31, 100
# Excel keeps 15 digits, so a longer id would be changed.
_LARGEST_WHOLE = 10**15


def as_xlsx(report: Report, syntax: Syntax) -> bytes:
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        for name, table in [*report.tables.items(), ("notes", _notes(report, syntax))]:
            _add_sheet(book, name, table)
    return content.getvalue()


def _notes(report: Report, syntax: Syntax) -> Table:
    rows = list(report.facts.items())
    # With no letters in the cells to point to them, footnotes stand without theirs.
    for table in report.tables.values() if report.layout is None else report.layout():
        rows += [("Footnote", before + after) for before, _, after in map(numbers.parts_of, table.footnotes)]
    rows += [(notice.severity.capitalize(), notice.text(syntax)) for notice in report.notices]
    return Table(("about", "note"), rows)


def _add_sheet(book: Any, name: str, table: Table) -> None:
    if len(table.rows) > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS:
        size = f"{count(len(table.rows), 'row')} and {count(len(table.columns), 'column')}"
        raise AgreementError(f"A sheet cannot hold {size}. Choose a name that ends in .csv.", code="unknown-format")
    sheet = book.add_worksheet(_free_name(name, {one.name.lower() for one in book.worksheets()}))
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
                widest = max(widest, len(shown))
        sheet.set_column(column, column, min(widest + 2, _WIDEST))
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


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
