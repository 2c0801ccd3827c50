"""Word documents with three-line tables."""

import io
from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Mm, Pt, RGBColor

from agreekit._util.text import printable
from agreekit.output.formats import widths
from agreekit.results.numbers import parts_of
from agreekit.results.report import Report, Table

_FONT = "Times New Roman"
_TWIPS = 20
_RULE = '<w:{} w:val="single" w:sz="{}" w:space="0" w:color="000000"/>'


def as_docx(report: Report) -> bytes:
    tables, document = widths.on_paper(report), new_document()
    for table in tables:
        add_table(document, table)
    return to_bytes(document)


def new_document() -> Document:
    """An empty A4 document in black Times."""
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    document.core_properties.author = document.core_properties.comments = ""
    styles: Any = document.styles
    for name in ("Normal", "Caption", "Title", "Heading 1", "Heading 2", "Heading 3"):
        # The template's theme fonts would win over a font's name.
        styles[name].font.name = None
        styles[name].element.rPr._remove_rFonts()
        styles[name].font.name, styles[name].font.color.rgb = _FONT, RGBColor(0, 0, 0)
    styles["Normal"].font.size = styles["Caption"].font.size = Pt(11)
    for name, size, space in (("Table Text", widths.TYPE_SIZE, 2), ("Table Note", 8, 1)):
        style = styles.add_style(name, styles["Normal"].type)
        style.base_style, style.font.size = styles["Normal"], Pt(size)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(space), Pt(space), 1
    return document


def add_table(document: Document, table: Table) -> None:
    """Add one of `Report.published`, with its title and footnotes. A wide one turns the page, which stays turned."""
    if widths.is_wide(table):
        turn_page(document, landscape=True)
    if document.tables:
        document.add_paragraph()
    if table.title:
        document.add_paragraph(printable(table.title), "Caption").paragraph_format.keep_with_next = True
    if table.columns:
        turned = document.sections[-1].orientation == WD_ORIENT.LANDSCAPE
        _append(document, _table(table, widths.LANDSCAPE if turned else widths.PORTRAIT))
    for footnote in table.footnotes:
        _append(document, f'<w:p {nsdecls("w")}><w:pPr><w:pStyle w:val="TableNote"/></w:pPr>{_runs(footnote)}</w:p>')


def turn_page(document: Document, landscape: bool) -> None:
    """Have what follows on upright or on turned pages."""
    page, wanted = document.sections[-1], WD_ORIENT.LANDSCAPE if landscape else WD_ORIENT.PORTRAIT
    if page.orientation != wanted:
        if document.paragraphs or document.tables:
            page = document.add_section(WD_SECTION.NEW_PAGE)
        page.orientation, page.page_width, page.page_height = wanted, page.page_height, page.page_width


def to_bytes(document: Document) -> bytes:
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _append(document: Document, xml: str) -> None:
    """A child at a time, since the time that lxml takes to move a tree grows with the square of its size."""
    parsed = parse_xml(xml)
    element = document.element.body.makeelement(parsed.tag)
    document.element.body.sectPr.addprevious(element)
    element.extend(list(parsed))


def _table(table: Table, room: float) -> str:
    """As XML, since python-docx has no calls for rules or repeated headers, and is slow cell by cell."""
    sizes, numeric = [round(_TWIPS * width) for width in widths.column_widths(table, room)], table.numeric()

    def row(cells: Sequence[Any], is_header: bool = False) -> str:
        rule = f'<w:tcBorders>{_RULE.format("bottom", 4)}</w:tcBorders><w:vAlign w:val="bottom"/>' * is_header
        content = "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{size}" w:type="dxa"/>{rule}</w:tcPr><w:p><w:pPr><w:pStyle w:val="TableText"/>'
            f'<w:jc w:val="{"right" if right else "left"}"/></w:pPr>{_runs(cell, is_header)}</w:p></w:tc>'
            for cell, size, right in zip(cells, sizes, numeric, strict=True)
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * is_header}</w:trPr>{content}</w:tr>"

    margins = "".join(f'<w:{side} w:w="{_TWIPS * widths.PADDING}" w:type="dxa"/>' for side in ("left", "right"))
    grid = "".join(f'<w:gridCol w:w="{size}"/>' for size in sizes)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(sizes)}" w:type="dxa"/>'
        f"<w:tblBorders>{_RULE.format('top', 8)}{_RULE.format('bottom', 8)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        f"{row(table.columns, True)}{''.join(map(row, table.rows))}</w:tbl>"
    )


def _runs(cell: object, bold: bool = False) -> str:
    before, mark, after = parts_of(cell)
    pieces = (before, "<w:b/>" * bold), (mark, '<w:vertAlign w:val="superscript"/>'), (after and f" {after}", "")
    return "".join(
        f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{escape(printable(text))}</w:t></w:r>'
        for text, style in pieces
        if text
    )
