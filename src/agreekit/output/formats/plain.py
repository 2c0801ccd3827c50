"""Reports as plain text."""

import math
import re

from agreekit._util.text import printable, show
from agreekit.messages.notices import Notice
from agreekit.messages.syntax import IN_PYTHON, Syntax
from agreekit.results.report import Report, Table

_LONGEST_NAME = 64
_LONGEST_CELL = 400
# A cell or a fact may list several names, with punctuation between them.
_LONG_NAME = re.compile(rf"[^,;:()]{{{_LONGEST_NAME + 1},}}")
_LEAST_INDENT = 11


def as_text(report: Report, on_screen: bool = False) -> str:
    indent = max([_LEAST_INDENT, *(len(name) + 3 for name in report.facts)])
    facts = "\n".join(f"{name}:".ljust(indent) + _cell(fact, on_screen) for name, fact in report.facts.items())
    return "\n\n".join(filter(None, [facts, *(_aligned(table, on_screen) for table in report.shown)]))


def notice_line(notice: Notice, syntax: Syntax = IN_PYTHON) -> str:
    return f"{notice.severity.capitalize()}: {printable(notice.text(syntax))}"


def _aligned(table: Table, on_screen: bool) -> str:
    """Text to the left, numbers to the right."""
    columns = []
    for numeric, *values in zip(table.numeric(), table.columns, *table.rows, strict=True):
        cells = [_cell(value, on_screen) for value in values]
        widths = list(map(_width, cells))
        widest = max(widths)
        gaps = (" " * (widest - width) for width in widths)
        columns.append([gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    if table.title:
        lines.insert(0, printable(table.title))
    if table.left_out:
        lines.append(f"... and {table.left_out:,} more")
    return "\n".join([*lines, *map(printable, table.footnotes)])


def _cell(value: object, on_screen: bool) -> str:
    if isinstance(value, float):
        return f"{round(value, 4) + 0.0:.4f}" if math.isfinite(value) else "undefined"
    text = "" if value is None else printable(show(value))
    if not on_screen:
        return text
    return _without_middle(_LONG_NAME.sub(lambda name: _without_middle(name[0], _LONGEST_NAME), text), _LONGEST_CELL)


def _without_middle(text: str, longest: int) -> str:
    """Long names often differ only at the end."""
    return text if len(text) <= longest else f"{text[: longest // 2]}...{text[3 - longest // 2 :]}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
