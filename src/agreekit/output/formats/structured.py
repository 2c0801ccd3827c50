"""Reports for programs and spreadsheets: JSON values, CSV and data frames."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any

from agreekit._util.text import printable, show
from agreekit.data.frame import frame_of
from agreekit.data.labels import as_number
from agreekit.messages.notices import Notice, sentences
from agreekit.messages.syntax import IN_PYTHON, Syntax
from agreekit.results.report import ByColumn, Report, Table


def as_dict(report: Report, syntax: Syntax = IN_PYTHON) -> dict[str, Any]:
    values = {
        **(report.values or report.records)(),
        "notes": sentences(report.notices, syntax),
        "notices": [_described(notice, syntax) for notice in report.notices],
    }
    return {name: _strict(value, syntax) for name, value in values.items()}


def _described(notice: Notice, syntax: Syntax) -> dict[str, Any]:
    remedies = [{"text": remedy.text(syntax), "options": remedy.options} for remedy in notice.remedies]
    return {"code": notice.code, "severity": notice.severity, "sentence": notice.finding(syntax), "remedies": remedies}


def _strict(value: Any, syntax: Syntax = IN_PYTHON) -> Any:
    """The same data in JSON's own types, with None for NaN, infinity and a value that the user has to supply."""
    if isinstance(value, Report):
        return as_dict(value, syntax)
    if isinstance(value, Mapping):
        return {show(key): _strict(item, syntax) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item, syntax) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or value is ...:
        return None
    if hasattr(value, "tolist"):
        return _strict(value.tolist(), syntax)
    return value if isinstance(value, int) else show(value)


def as_csv(table: Table) -> str:
    text = io.StringIO()
    # With every text in quotes, a spreadsheet that splits on semicolons cannot start a formula in mid-cell.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(_strict(cell)) for cell in row] for row in [table.columns, *table.rows])
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip()[:1] in tuple("=+-@") and as_number(cell) is None
    return printable(f"'{cell}" if is_formula else cell)


def as_frame(table: Table, backend: Any = "polars") -> Any:
    if isinstance(table.rows, ByColumn):
        return frame_of(dict(zip(table.columns, table.rows.columns, strict=True)), backend)
    return frame_of({name: [row[place] for row in table.rows] for place, name in enumerate(table.columns)}, backend)
