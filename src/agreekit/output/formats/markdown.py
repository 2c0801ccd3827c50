"""Markdown with pipe tables, as GitHub and Pandoc read it."""

import re
from collections.abc import Iterable

from agreekit._util.text import printable
from agreekit.results.numbers import Figure, parts_of
from agreekit.results.report import Report, Table

# Inline markup, what turns a bare address into a link, and what starts a list or a heading at the start of a line.
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~^$&#@]|:(?=\S)|(?<=www)\.|^[-+=:]", re.IGNORECASE)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= )")


def as_markdown(report: Report) -> str:
    return "\n\n".join(block for table in report.published for block in _blocks(table)) + "\n"


def _blocks(table: Table) -> Iterable[str]:
    if table.title:
        yield f"**{_text(table.title)}**"
    if table.columns:
        rule = ["--:" if right else ":--" for right in table.numeric()]
        rows = [map(_text, table.columns), rule, *(map(_text, row) for row in table.rows)]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield from map(_text, table.footnotes)


def _text(cell: object) -> str:
    if isinstance(cell, Figure):
        return cell
    before, mark, after = parts_of(cell)
    return f"{_escaped(before)}{f'<sup>{mark}</sup>' if mark else ''} {_escaped(after)}".rstrip()


def _escaped(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text).strip()))
