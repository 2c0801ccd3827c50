"""Large files as lazy tables, on Polars."""

from pathlib import Path

import numpy as np

from agreekit import limits
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column
from agreekit.reading.files import FileOptions, headed
from agreekit.reading.formats.delimited import text_table
from agreekit.reading.formats.options import allow_only
from agreekit.reading.formats.parquet import scan_parquet
from agreekit.reading.formats.paths import PARQUET, TEXT, Paths, files_of, naming, opening
from agreekit.reading.layout import Layout
from agreekit.reading.lazy import LazyRatings, LazyTable
from agreekit.reading.lazy_long import LazyLong
from agreekit.reading.lazy_wide import LazyWide
from agreekit.text import option

LARGE_TEXT_BYTES = 200_000_000
LARGE_PARQUET_ROWS = 5_000_000
_TOP_BYTES = 1 << 19


def scan(paths: Paths, layout: Layout, options: FileOptions, insist: bool) -> LazyRatings | None:
    """The file as lazy ratings. Unless the caller insists, None where memory is the better or the only way."""
    files = files_of(paths)
    needs_memory = (
        layout.counts
        or layout.crosstab
        or layout.feature
        or layout.raters_in_rows
        or layout.duplicates in ("first", "last")
    )
    found = None
    if (
        len(files) == 1
        and files[0].exists()
        and not needs_memory
        and not (layout.spelling and layout.spelling.separator)
    ):
        with naming(files[0]):
            is_parquet = files[0].is_dir() or files[0].suffix.lower() in PARQUET
            found = (
                _parquet(files[0], layout, options, insist)
                if is_parquet
                else _long_text(files[0], layout, options, insist)
            )
    if found is None:
        if insist:
            raise AgreementError(
                f"{option('lazy', True)} takes one Parquet file or folder, or one long table of UTF-8 text, without "
                "features, sets of labels, or a rule that keeps the first or last repeat. Leave it out."
            )
        return None
    table, layout = found
    rated = table.top.columns if layout.rating is None else [table.top.find(layout.rating)]
    if not insist and any(_holds_measurements(column, layout) for column in rated):
        # Measurements do not reduce to a few distinct rows.
        return None
    return LazyWide(table, layout) if layout.rater is None and layout.rating is None else LazyLong(table, layout)


def _holds_measurements(column: Column, layout: Layout) -> bool:
    """Ids have many values too, but they are whole numbers or text, and are never named as the rating."""
    may_be_ids = layout.rating is None and column.is_distinct and not (column.numbers > np.floor(column.numbers)).any()
    return len(column.labels) > limits.LAZY_LABELS // 2 and not may_be_ids


def _parquet(path: Path, layout: Layout, options: FileOptions, insist: bool) -> tuple[LazyTable, Layout] | None:
    import narwhals as nw
    import polars as pl

    allow_only(options, "Parquet")
    with opening("Parquet"):
        frame = scan_parquet(path)
        is_large = path.is_dir() or frame.select(pl.len()).collect().item() > LARGE_PARQUET_ROWS
        return (LazyTable.of(nw.from_native(frame)), layout) if is_large or insist else None


def _long_text(path: Path, layout: Layout, options: FileOptions, insist: bool) -> tuple[LazyTable, Layout] | None:
    """Wide text is left to memory, since a row of totals at its end would pass for a subject here."""
    if (
        path.suffix.lower() not in TEXT
        or layout.rater is None
        or options.encoding
        or not (insist or path.stat().st_size > LARGE_TEXT_BYTES)
    ):
        return None
    import narwhals as nw
    import polars as pl

    with path.open("rb") as file:
        start = file.read(_TOP_BYTES).rpartition(b"\n")[0] + b"\n"
    # Polars reads only UTF-8, and no quotation mark after a space.
    if (
        start.decode(errors="replace").encode() != start
        or b"\0" in start
        or len(start) == 1
        or any(f'{mark} "'.encode() in start for mark in ",;")
    ):
        return None
    top, layout = headed(text_table(start, options), layout, options)
    text = top.text
    assert text is not None
    schema = {f"column{place}": pl.String for place in range(max(len(top.columns), text.widths[top.lines - 1].max()))}
    frame = pl.scan_csv(
        path, has_header=False, separator=text.delimiter, skip_rows=int(top.lines[0]) - 1, schema=schema, glob=False
    )
    keys = list(schema)[: len(top.columns)]
    repeats_header = pl.all_horizontal(pl.col(key).eq_missing(name) for key, name in zip(keys, top.names, strict=True))
    return LazyTable(nw.from_native(frame.select(keys).filter(~repeats_header)), top), layout
