"""A report as a Word document."""

import io
from collections.abc import Sequence
from dataclasses import replace

from docx.document import Document
from docx.shared import Cm, Pt

from agreekit._util.text import printable
from agreekit.messages.errors import collected, warn_of_doubts
from agreekit.messages.syntax import IN_PYTHON
from agreekit.output.formats import widths, word
from agreekit.results.blocks import Beside, Block, Bullets, Facts, Grid, Heading, Lead, Text
from agreekit.results.pictures import Picture
from agreekit.results.report import Table

_CM_PER_INCH, _WIDEST, _TALLEST = 2.54, 17.0, 22.0


def as_document(title: str, blocks: Sequence[Block]) -> bytes:
    document = word.new_document()
    document.add_heading(printable(title), 0)
    with collected() as said:
        for place, block in enumerate(blocks):
            if isinstance(block, Heading):
                # A wide table turns the page, and its heading belongs on the same one.
                first = next((one for one in blocks[place + 1 :] if not isinstance(one, Text)), None)
                word.turn_page(document, landscape=isinstance(first, Grid) and widths.is_wide(_in_print(first)))
            _add(document, block)
    _add(document, Bullets.of(said, IN_PYTHON))
    warn_of_doubts(dict.fromkeys(said))
    return word.to_bytes(document)


def _add(document: Document, block: Block) -> None:
    match block:
        case Heading(text):
            document.add_heading(printable(text), 1)
        case Lead(strong, rest, hint):
            paragraph = document.add_paragraph()
            paragraph.add_run(printable(strong)).bold = True
            paragraph.add_run(printable(f"{rest} {hint}"))
        case Text(text, is_hint):
            document.add_paragraph(printable(text), "Table Note" if is_hint else None)
        case Facts(facts):
            for name, fact in facts.items():
                paragraph = document.add_paragraph()
                paragraph.paragraph_format.space_after = Pt(2)
                paragraph.add_run(printable(f"{name}: ")).bold = True
                paragraph.add_run(printable(fact))
        case Bullets(items):
            for sentence, is_warning in items:
                document.add_paragraph(printable(f"Warning: {sentence}" if is_warning else sentence), "List Bullet")
        case Grid():
            for part in widths.in_parts(_in_print(block)):
                word.add_table(document, part)
        case Picture():
            _add_picture(document, block)
        case Beside(pictures):
            for picture in pictures:
                _add_picture(document, picture)


def _in_print(grid: Grid) -> Table:
    table = grid.table if grid.shown is None else grid.table.head(grid.shown)
    return replace(table, footnotes=table.all_footnotes)


def _add_picture(document: Document, picture: Picture) -> None:
    word.turn_page(document, landscape=False)
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.space_before = True, Pt(8)
    width = min(_CM_PER_INCH * picture.width, _WIDEST, _TALLEST * picture.width / picture.height)
    paragraph.add_run().add_picture(io.BytesIO(picture.image("png")), width=Cm(width))
    document.add_paragraph(printable(picture.caption), "Table Note")
