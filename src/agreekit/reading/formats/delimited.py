"""Delimited text as a grid of cells."""

import re
from dataclasses import dataclass, replace

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Bools, Ints, code_type, spans
from agreekit._util.progress import progress
from agreekit._util.text import quote
from agreekit._util.threads import made_ahead
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import note, warning
from agreekit.reading.columns import Column
from agreekit.reading.formats.decoding import as_utf8, start_of
from agreekit.reading.formats.fields import blocks_of_rows
from agreekit.reading.formats.vocabulary import Texts, Vocabulary
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table, TextShape, is_too_sparse, require_cells

_LINE_BREAKS = re.compile(r"[\r\n]+")
_UNSEEN = np.int32(-(2**31))
_DELIMITERS = ",;\t|"
_SNIFFED_CHARACTERS = 1 << 14
_SNIFFED_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
_WHOLE_ROWS = re.compile(r'((?:[^"]|"[^"]*+")*)\n')
_QUOTED = re.compile(r'"[^"]*"')


def text_table(data: bytes, layout: Layout) -> Table:
    """Every row of the text. Empty columns at the end are left off where they are very many."""
    layout.allow_only("delimited text", "header", "header_rows", "skip", "encoding", "delimiter")
    data, notes = as_utf8(data, layout.encoding)
    delimiter = _delimiter_of(start_of(data, _SNIFFED_CHARACTERS + 1), layout)
    fields, widths = _fields(data, delimiter)
    shape = TextShape(delimiter, widths, data[-1:] in b"\r\n")
    lines = np.arange(1, len(widths) + 1, dtype=np.int32)
    table = Table(_columns(fields, widths), lines, named=False, notices=notes, is_grid=True, text=shape)
    return _with_checked_quotes(table, shape, fields) if b'"' in data else table


@dataclass(frozen=True)
class _Fields:
    """All the fields in one run, so that a single long row costs the others nothing. Code 0 is the empty text."""

    codes: Ints
    texts: Array
    is_blank: Bools


def _fields(data: bytes, delimiter: str) -> tuple[_Fields, Ints]:
    """The fields, and how many each row has."""
    vocabulary, total = Vocabulary(len(data)), 0
    # A field ends at one of these bytes, or with the text.
    marks = {delimiter.encode()[0], *b"\r\n"}
    parts = (np.frombuffer(data, dtype=np.uint8)[part] for part in spans(len(data), cells=1 << 18))
    most = 1 + sum(int(np.count_nonzero(part == mark)) for part in parts for mark in marks)
    codes, widths = np.empty(min(most, limits.CELLS), dtype=np.int32), [np.zeros(0, dtype=np.uint8)]
    blocks = ((Texts(block, ends), own) for block, ends, own in blocks_of_rows(data, delimiter))
    with progress("Reading", most) as advance:
        for block, own in made_ahead(blocks):
            require_cells(total := total + (size := len(block.short_numbers)))
            codes[total - size : total] = vocabulary.numbers(block)
            widths.append(own.astype(code_type(int(own.max(initial=0)))))
            advance(size)
    texts, is_blank, places = vocabulary.closed()
    for part in spans(total):
        places.take(codes[part], out=codes[part], mode="clip")
    return _Fields(codes[:total], texts, is_blank), np.concatenate(widths)


def _columns(fields: _Fields, widths: Ints) -> tuple[Column, ...]:
    starts = widths.astype(np.int32)
    np.cumsum(starts, out=starts)
    starts -= widths
    width = int(widths.max(initial=0))
    if width > limits.EMPTY_COLUMNS or is_too_sparse(len(widths) * width, len(fields.codes)):
        width = _filled_width(fields, starts, widths)
    # Each text's code in the column at hand, counted from 1. A blank has 0, and a text that has not come yet less.
    known = np.where(fields.is_blank, np.int32(0), _UNSEEN)

    def column_at(place: int) -> Column:
        """Its labels are in the order in which they first appear."""
        seen, size, parts = [np.zeros(0, dtype=np.int32)], 0, []
        for rows in spans(len(widths)):
            cells = fields.codes.take(starts[rows] + place, mode="clip") * (widths[rows] > place)
            codes = known.take(cells, mode="clip")
            if len(new := np.flatnonzero(codes < 0)):
                cells, earliness = cells[new].astype(np.intp), -1 - new.astype(np.int32)
                np.maximum.at(known, cells, earliness)
                seen.append(cells[known[cells] == earliness])
                known[seen[-1]] = np.arange(size + 1, (size := size + len(seen[-1])) + 1)
                codes[new] = known[cells]
            parts.append(codes.astype(code_type(size)))
        known[labels := np.concatenate(seen)] = _UNSEEN
        codes = np.concatenate(parts)
        # A blank's 0 wraps around to the highest number of the type.
        codes -= 1
        np.minimum(codes, size, out=codes)
        return Column(f"column{place + 1}", codes, fields.texts[labels])

    return tuple(map(column_at, range(width)))


def _filled_width(fields: _Fields, starts: Ints, widths: Ints) -> int:
    """The number of columns up to the last that holds anything."""
    places = np.arange(len(fields.codes), dtype=np.int32)
    places -= np.repeat(starts, widths)
    places *= fields.codes != 0
    width = int(places.max(initial=0)) + 1
    used = np.count_nonzero(np.bincount(places))
    if width - used > limits.EMPTY_COLUMNS or is_too_sparse(len(widths) * width, len(fields.codes)):
        row = np.searchsorted(starts, places.argmax(), side="right")
        raise AgreementError(
            f"Row {row} has a value in column {width:,}, far to the right of the rest of the table. Correct or delete "
            "that row."
        )
    return width


def _with_checked_quotes(table: Table, shape: TextShape, fields: _Fields) -> Table:
    """One comment that starts with a quotation mark and a later one that ends with it hide the rows between."""
    is_broken = np.array(["\n" in text or "\r" in text for text in fields.texts])
    if not is_broken.any():
        return table
    broken = np.flatnonzero(is_broken[fields.codes])
    cells, rows = fields.texts[fields.codes[broken]], np.searchsorted(np.cumsum(shape.widths), broken, side="right")
    delimiters = np.array([cell.count(shape.delimiter) for cell in cells])
    breaks = np.array([len(_LINE_BREAKS.findall(cell)) for cell in cells])
    holds_rows = (delimiters > 0) & (delimiters == breaks * (shape.widths[rows].astype(int) - 1))
    # People type commas and semicolons in their comments, but hardly ever a tab.
    is_tab = shape.delimiter == "\t"
    doubtful = delimiters > 0 if is_tab else holds_rows & (2 * holds_rows.sum() > len(holds_rows))
    if not doubtful.any():
        return table
    certain = is_tab and holds_rows.any()
    finding = (
        f"A cell in {table.where(rows[holds_rows if certain else doubtful][:1])} starts with a quotation mark that is "
        "closed only on a later line, and the text between them looks like rows of the table."
    )
    if certain:
        raise AgreementError(f"{finding} Remove that quotation mark, so that no rows are lost.")
    return table.noting(warning("rows-in-quotes", f"{finding} If they are rows, remove that quotation mark."))


def with_checked_widths(table: Table, subjects: Bools, header_line: int | None) -> Table:
    """Refuse rows, among `subjects`, in which it is not clear to which column each cell belongs."""
    text = table.text
    if text is None or not subjects.any():
        return table
    widths = text.widths[table.lines - 1]
    found = widths[subjects]
    expected = int(np.bincount(found).argmax()) if header_line is None else int(text.widths[header_line - 1])
    spilled = subjects & np.any([column.filled for column in table.columns[expected:]], axis=0)
    if spilled.any() and header_line is not None and (found == expected + 1).all() and table.columns[0].is_distinct:
        # R's write.table gives its column of row names no cell in the header.
        shifted = zip(table.columns, ["id", *table.names[:expected]], strict=False)
        return replace(table, columns=tuple(replace(column, name=name) for column, name in shifted))
    if spilled.any() and (header_line is not None or 8 * spilled.sum() < len(found)):
        raise AgreementError(
            f"There are more cells in {table.where(spilled)} than the table's {expected} columns. A text or a decimal "
            "number that holds the separator needs quotation marks around it."
        )
    short = subjects & (widths < min(expected, found.max()))
    if short[-1] and short.sum() == 1 and not text.ends_with_newline:
        raise AgreementError(
            f"It stops in the middle of {table.where(short)}, so it may be cut short. If it is whole, end that row "
            "with a line break."
        )
    if short.any():
        return table.noting(
            note(
                "short-rows",
                f"There are fewer cells than columns in {table.where(short)}; the last columns count as gaps.",
            )
        )
    return table


def _delimiter_of(text: str, layout: Layout) -> str:
    if layout.delimiter is None:
        hint = _EXCEL_HINT.match(text)
        delimiter = hint[1] if hint else _sniffed(_sample(text), layout.separator)
    else:
        delimiter = {"tab": "\t", "\\t": "\t"}.get(layout.delimiter, layout.delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise AgreementError(f"`delimiter` takes one character, or the word tab, not {quote(delimiter)}.")
    return delimiter


def _sample(text: str) -> str:
    lines = text[:_SNIFFED_CHARACTERS].replace("\0", "").splitlines()
    whole_lines = lines[:-1] or lines if len(text) > _SNIFFED_CHARACTERS else lines
    sample = "\n".join([line for line in whole_lines if line.strip()][:_SNIFFED_LINES])
    # It may end within a cell of several lines. A lone quotation mark is more likely an inch.
    whole_rows = _WHOLE_ROWS.match(f"{sample}\n") if sample.count('"') > 1 else None
    return whole_rows[1] if whole_rows else sample


def _sniffed(sample: str, separator: str | None) -> str:
    found = _candidates(sample)
    offered = [mark for mark in found if mark != (separator or "").strip(" ")]
    if len(offered) < 2:
        # The separator can be the delimiter too, where quotation marks keep the two apart.
        return (offered or found or [","])[0]
    from clevercsv import Sniffer

    dialect = Sniffer().sniff(sample, delimiters=offered)
    return str(dialect.delimiter) if dialect and dialect.delimiter in offered else offered[0]


def _candidates(sample: str) -> list[str]:
    """The marks outside quotation marks, but not one that is only in some of the lines that another splits evenly."""
    lines = _QUOTED.sub("", sample).split("\n")
    counts = {mark: np.array([line.count(mark) for line in lines]) for mark in _DELIMITERS}
    even = [found > 0 for found in counts.values() if len(set(found[found > 0])) == 1]
    return [
        mark
        for mark, found in counts.items()
        if found.any() and not any(split[found > 0].all() and split[found == 0].any() for split in even)
    ]
