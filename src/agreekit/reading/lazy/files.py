"""Large files as lazy tables, on Polars."""

from pathlib import Path

from agreekit.reading.formats import paths
from agreekit.reading.formats.delimited import text_table
from agreekit.reading.formats.parquet import scan_parquet
from agreekit.reading.layout import FILE_OPTIONS, Layout
from agreekit.reading.lazy.source import LazySource, LazyTable
from agreekit.reading.rows.header import with_header
from agreekit.reading.tools import label_studio_flat

LARGE_TEXT_BYTES = 200_000_000
LARGE_PARQUET_ROWS = 5_000_000
_TOP_BYTES = 1 << 19


def scanned(files: list[Path], layout: Layout) -> LazySource | None:
    """The file as a lazy source, if it is large or the layout asks for that, and Polars can scan it."""
    if len(files) > 1 or not files[0].exists() or paths.brat_files(files[0]):
        return None
    with paths.naming(files[0]):
        return (_parquet if is_parquet(files[0]) else _text)(files[0], layout)


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in paths.PARQUET


def _parquet(path: Path, layout: Layout) -> LazySource | None:
    import narwhals.stable.v2 as nw
    import polars as pl

    layout.refuse("Parquet", *FILE_OPTIONS)
    with paths.opening("Parquet"):
        frame = scan_parquet(path)
        if not (layout.lazy or path.is_dir() or frame.select(pl.len()).collect().item() > LARGE_PARQUET_ROWS):
            return None
    return LazySource(LazyTable.of(nw.from_native(frame)), typed=True, files=(path.absolute(),))


def _text(path: Path, layout: Layout) -> LazySource | None:
    if (
        path.suffix.lower() not in paths.TEXT
        or layout.encoding
        or not (layout.lazy or path.stat().st_size > LARGE_TEXT_BYTES)
    ):
        return None
    import narwhals.stable.v2 as nw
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
    top, _ = with_header(text_table(start, layout), layout)
    if not layout.lazy and set(top.names) >= label_studio_flat.KEYS:
        return None
    assert top.text is not None
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=top.text.delimiter,
        skip_rows=int(top.lines[0]) - 1,
        schema=dict.fromkeys(top.names, pl.String),
        glob=False,
    )
    repeats_header = pl.all_horizontal(pl.nth(place).eq_missing(name) for place, name in enumerate(top.names))
    table = LazyTable(nw.from_native(frame.filter(~repeats_header)), top)
    return LazySource(table, top.notices, typed=True, semicolons=top.text.delimiter == ";", files=(path.absolute(),))
