"""Published tables as HTML, for a file or a notebook."""

from collections.abc import Sequence
from html import escape

from agreekit._util.text import printable
from agreekit.results.numbers import Figure, parts_of
from agreekit.results.report import Report, Table

# Styles are inline, since notebooks drop style sheets and word processors paste without them.
_TABLE = "border-collapse:collapse;border-top:2px solid;border-bottom:2px solid;margin:1em 0 .4em"
_CAPTION = "caption-side:top;text-align:left;font-weight:bold;padding-bottom:.4em"
_UNBROKEN = ";white-space:nowrap"
_CELL = "padding:.2em .6em;vertical-align:top;text-align:"


def as_page(report: Report) -> str:
    tables = report.published
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_text(tables[0].title or 'Agreement')}</title>\n</head>\n"
        "<body style=\"font-family:'Times New Roman',serif;max-width:62em;margin:2em auto;padding:0 1em\">\n"
        f"{as_html(tables)}\n</body>\n</html>\n"
    )


def as_html(tables: Sequence[Table]) -> str:
    # The classes keep a notebook from reading text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">\n{"".join(map(_table, tables))}</div>'


def _table(table: Table) -> str:
    sides = ["right" if right else "left" for right in table.numeric()]

    def row(cells: Sequence[object], tag: str, style: str = "") -> str:
        content = (
            f'<{tag} style="{_CELL}{side}{style}{_UNBROKEN * isinstance(cell, Figure)}">{_text(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(content)}</tr>"

    lines = []
    if table.columns:
        lines += [f'<table style="{_TABLE}">']
        if table.title:
            lines.append(f'<caption style="{_CAPTION}">{_text(table.title)}</caption>')
        lines += [f"<thead>{row(table.columns, 'th', ';border-bottom:1px solid')}</thead>", "<tbody>"]
        lines += [*(row(cells, "td") for cells in table.rows), "</tbody>", "</table>"]
    lines += [f'<p style="font-size:85%;margin:.2em 0">{_text(footnote)}</p>' for footnote in table.footnotes]
    return "\n".join(lines) + "\n"


def _text(cell: object) -> str:
    before, mark, after = (escape(printable(part)) for part in parts_of(cell))
    return f"{before}{f'<sup>{mark}</sup>' if mark else ''} {after}".rstrip()
