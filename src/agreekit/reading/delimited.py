"""Delimited text as a grid of cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

import numpy as np

from agreekit.arrays import Bools, Ints
from agreekit.errors import AgreementError
from agreekit.progress import progress
from agreekit.reading.columns import text_column
from agreekit.reading.frames import require_cells
from agreekit.reading.table import Table
from agreekit.text import option, quote

_DELIMITERS = ",;\t|"
_SNIFFED_CHARACTERS = 1 << 14
_ROWS_AT_ONCE = 500
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')


@dataclass(frozen=True)
class Text:
    """A table with what its text tells beyond the cells: `widths` has the number of fields in each row."""

    table: Table
    delimiter: str
    widths: Ints
    ends_with_newline: bool


def decoded(data: bytes, encoding: str | None) -> str:
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise AgreementError(f"It cannot be read with {option('encoding', encoding)}: {error}.") from None
    from charset_normalizer import from_bytes

    # With every encoding allowed, short Windows files are often taken for something else.
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise AgreementError(
            f"It is not text in UTF-8, UTF-16 or Windows-1252. If it is text, give {option('encoding')}."
        )
    return str(match)


def parse(text: str, delimiter: str | None) -> Text:
    start = text[:_SNIFFED_CHARACTERS]
    if len(re.findall(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]", start)) > max(2, len(start) / 50):
        raise AgreementError(
            f"It is a binary file, not a table. Save it as CSV or xlsx, or, if it is text, give {option('encoding')}."
        )
    delimiter = (
        _delimiter(start, len(text) > len(start))
        if delimiter is None
        else {"tab": "\t", "\\t": "\t"}.get(delimiter, delimiter)
    )
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise AgreementError(f"{option('delimiter')} takes one character, or the word tab; got {quote(delimiter)}.")
    import polars as pl

    batches: list[list[pl.Series]] = []
    widths: list[int] = []
    for rows in _batches(text, delimiter):
        done = len(widths)
        widths += map(len, rows)
        width = max(widths[done:])
        require_cells(len(widths) * max(width, len(batches)))
        batches += [[pl.repeat("", done, eager=True)] for _ in range(len(batches), width)]
        for batch, cells in zip_longest(batches, zip_longest(*rows, fillvalue="")):
            batch.append(pl.Series(cells or [""] * len(rows), dtype=pl.String))
    columns = tuple(text_column(f"column{place}", pl.concat(batch)) for place, batch in enumerate(batches, 1))
    table = Table(columns, np.arange(1, len(widths) + 1), named=False)
    return Text(table, delimiter, np.array(widths), text[-1:] in "\r\n")


def _delimiter(start: str, is_cut: bool) -> str:
    if hint := _EXCEL_HINT.match(start):
        return hint[1]
    from clevercsv import Sniffer

    lines = start.replace("\0", "").splitlines()
    whole_lines = [line for line in (lines[:-1] or lines if is_cut else lines) if line.strip()]
    dialect = Sniffer().sniff("\n".join(whole_lines[:200]), delimiters=list(_DELIMITERS)) if whole_lines else None
    return str(dialect.delimiter) if dialect and dialect.delimiter in tuple(_DELIMITERS) else ","


def _batches(text: str, delimiter: str) -> Iterator[list[list[str]]]:
    # Bytes take a quarter of the memory of a StringIO.
    data = io.BytesIO(text.encode(errors="replace"))
    reader = csv.reader(
        io.TextIOWrapper(data, "utf-8", newline=""), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True
    )
    field_limit = csv.field_size_limit(1 << 30)
    try:
        with progress("Reading", data.getbuffer().nbytes) as advance:
            position = 0
            while rows := list(islice(reader, _ROWS_AT_ONCE)):
                yield rows
                advance(data.tell() - position)
                position = data.tell()
    except csv.Error:
        raise AgreementError(
            f"A quotation mark is out of place or never closed, at or before line {reader.line_num}. The file may be "
            "cut short."
        ) from None
    finally:
        csv.field_size_limit(field_limit)


def with_checked_widths(table: Table, text: Text, subjects: Bools, header_line: int | None) -> Table:
    """Refuse rows, among `subjects`, in which it is not clear to which column each cell belongs."""
    if not subjects.any():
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
            f"There are fewer cells than columns in {table.where(short)}; the last columns count as gaps."
        )
    return table
