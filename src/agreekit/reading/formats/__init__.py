"""From the bytes of a file, or a container in memory, to a `Table`."""

from collections.abc import Callable, Mapping
from pathlib import Path

from agreekit.reading.formats import paths
from agreekit.reading.formats.delimited import text_table
from agreekit.reading.formats.frames import read_npy
from agreekit.reading.formats.json_text import Document, looks_like_json, read_json
from agreekit.reading.formats.labelled import read_labelled
from agreekit.reading.formats.nesting import unnested
from agreekit.reading.formats.parquet import read_parquet
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table

BY_PATH: dict[str, Callable[[Path], Table]] = {
    **dict.fromkeys(paths.PARQUET, read_parquet),
    **dict.fromkeys(paths.NUMPY, read_npy),
    **dict.fromkeys(paths.LABELLED, read_labelled),
}


def tables_in(path: Path, layout: Layout) -> dict[str, Table]:
    """A workbook's tables by sheet name, or any other file's one table under the name ""."""
    return {name: as_a_table(content) for name, content in contents_of(path, layout).items()}


def as_a_table(content: Table | Document) -> Table:
    return content.table if isinstance(content, Document) else content


def contents_of(path: Path, layout: Layout) -> Mapping[str, Table | Document]:
    """As `tables_in`, but JSON keeps its own structure."""
    suffix = paths.PARQUET[0] if path.is_dir() else path.suffix.lower()
    if suffix in BY_PATH:
        # These libraries would call a missing file damaged.
        path.stat()
        layout.allow_only(f"a {suffix} file")
        return {"": BY_PATH[suffix](path)}
    data = paths.bytes_of(path)
    if suffix in paths.WORKBOOKS:
        from agreekit.reading.formats.workbook import read_workbook

        layout.allow_only("a workbook", "sheet", "header", "header_rows", "skip")
        return read_workbook(data, layout.sheet)
    if suffix in paths.JSON or looks_like_json(data):
        layout.allow_only("JSON", "encoding", "unnest")
        document = read_json(data, layout.encoding, by_line=suffix in paths.JSON_LINES)
        return {"": unnested(document.value, layout.unnest).noting(*document.notices) if layout.unnest else document}
    return {"": text_table(data, layout)}
