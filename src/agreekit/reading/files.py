"""From paths to tables, and from those tables to coded ratings."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats
from agreekit.data.ratings import Ratings
from agreekit.errors import AgreementError, Doubt
from agreekit.reading import formats
from agreekit.reading.columns import stacked
from agreekit.reading.counts import from_counts
from agreekit.reading.crosstab import from_crosstab
from agreekit.reading.delimited import Text, decoded, parse, with_checked_widths
from agreekit.reading.header import with_header
from agreekit.reading.junk import subject_rows, without_junk
from agreekit.reading.layout import Layout
from agreekit.reading.long import from_long, from_rater_tables
from agreekit.reading.table import ColumnNames, Table
from agreekit.reading.wide import from_wide
from agreekit.text import count, listing, option, quote, show

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    sheet: ColumnNames | None = None
    header: bool | None = None
    skip: int = 0
    encoding: str | None = None
    delimiter: str | None = None

    def allow_only(self, kind: str, *allowed: str) -> None:
        for name, value in vars(self).items():
            if name not in allowed and value is not getattr(FileOptions, name):
                raise AgreementError(f"{option(name)} does not apply to {kind}. Leave it out.")


@dataclass(frozen=True)
class Source:
    """Tables by rater name, with the layout as far as the files have settled it."""

    tables: dict[str, Table]
    layout: Layout
    files: tuple[Path, ...] = ()

    def groups(self, by: str) -> dict[str, "Source"]:
        """One source for each value in the column `by`."""
        tables = {name: without_junk(table)[0] for name, table in self.tables.items()}
        notes: list[str] = []
        column = self.layout.ids(stacked([table.find(by) for table in tables.values()]), "group", notes)
        limits.require(len(column.labels), limits.COMPARED_FITS, "groups", "Pick a column with fewer values.")
        if len(column.labels) < 2:
            raise AgreementError(f"The column {quote(by)} has fewer than two groups to compare.")
        if not column.filled.all():
            notes.append(Doubt(f"Left out {count((~column.filled).sum(), 'row')} without a group in {quote(by)}."))
        codes = dict(
            zip(tables, np.split(column.codes, np.cumsum([table.rows for table in tables.values()])[:-1]), strict=True)
        )
        rest = {
            name: replace(table, columns=tuple(table.without([table.find(by)]))).noting(*notes)
            for name, table in tables.items()
        }
        return {
            show(label): Source({name: table.take(codes[name] == code) for name, table in rest.items()}, self.layout)
            for code, label in sorted(enumerate(column.labels), key=lambda group: show(group[1]))
        }

    def coded(self) -> Ratings:
        layout, tables = self.layout, list(self.tables.values())
        if layout.counts or layout.crosstab:
            if len(tables) > 1:
                raise AgreementError("Counts and cross tables are read from one file or sheet at a time.")
            return (from_counts if layout.counts else from_crosstab)(tables[0], layout)
        if len(tables) > 1 and layout.rater is None:
            return from_rater_tables({name: without_junk(table)[0] for name, table in self.tables.items()}, layout)
        if (layout.rater, layout.rating, layout.feature) == (None, None, None):
            return from_wide(tables[0], layout)
        return from_long(_one_below_the_other(self.tables), layout)


def files_of(paths: Paths) -> list[Path]:
    """The files meant by some paths. A folder stands for its tables, or for one table if they are Parquet."""
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.is_dir() or formats.parquet_files(path):
            found.append(path)
            continue
        known = (*formats.TEXT, *formats.WORKBOOKS, *formats.JSON, *formats.BY_PATH)
        inside = sorted(file for file in path.iterdir() if file.suffix.lower() in known and file.name[0] not in ".~")
        if not inside:
            raise AgreementError(f"The folder {path} holds no file of ratings.")
        found += inside
    if not found:
        raise AgreementError("Give a file of ratings, or - for standard input.")
    if len({path.resolve() for path in found}) < len(found):
        raise AgreementError("The same file was given twice, and a rater always agrees with a copy. Give each once.")
    return found


def load(paths: Paths, layout: Layout, options: FileOptions) -> Source:
    files = files_of(paths)
    stems_differ = len({path.stem for path in files}) == len(files)
    tables = {}
    for path in files:
        with naming(path):
            sheets, layout = _tables_in(path, layout, options)
        name = path.stem if stems_differ else str(path)
        for sheet, table in sheets.items():
            tables[name if len(sheets) == 1 else sheet if len(files) == 1 else f"{name} {sheet}"] = table
    return Source(tables, layout, tuple(path.absolute() for path in files if str(path) != "-"))


def read_matrix(path: Path) -> Floats:
    """A file that holds nothing but a table of numbers."""
    with naming(path):
        grid = parse(decoded(_bytes_of(path), None), None).table
        matrix = np.array([column.values() for column in grid.columns]).T[grid.filled_rows()]
        if np.isnan(matrix).any():
            raise AgreementError("A weight matrix holds only numbers, in the scale's order and without labels.")
    return np.asarray(matrix, dtype=float)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        yield
    except OSError as error:
        raise AgreementError(f"Cannot read {name}: {error.strerror or error}.") from None
    except AgreementError as error:
        error.notice = replace(error.notice, sentence=f"Cannot read {name}. {error.notice.sentence}")
        raise


def _tables_in(path: Path, layout: Layout, options: FileOptions) -> tuple[dict[str, Table], Layout]:
    suffix = formats.PARQUET[0] if path.is_dir() else path.suffix.lower()
    if suffix in formats.BY_PATH:
        path.stat()
        options.allow_only(f"a {suffix} file")
        return {"": formats.BY_PATH[suffix](path)}, layout
    data = _bytes_of(path)
    if suffix in formats.WORKBOOKS:
        options.allow_only("a workbook", "sheet", "header", "skip")
        grids = formats.read_workbook(data, options.sheet)
        return {name: _headed(grid, layout, options)[0] for name, grid in grids.items()}, layout
    if suffix in formats.JSON or data.startswith(b'{"'):
        options.allow_only("JSON", "encoding")
        return {"": formats.read_json(data, options.encoding)}, layout
    table, _, layout = text_table(data, layout, options)
    return {"": table}, layout


def text_table(data: bytes, layout: Layout, options: FileOptions) -> tuple[Table, Text, Layout]:
    options.allow_only("delimited text", "header", "skip", "encoding", "delimiter")
    text = parse(decoded(data, options.encoding), options.delimiter)
    table, header_line = _headed(text.table, layout, options)
    table = with_checked_widths(table, text, subject_rows(table)[0], header_line)
    if text.delimiter == ";" and layout.spelling is not None:
        layout = replace(layout, spelling=replace(layout.spelling, semicolons=True))
    return table, text, layout


def _bytes_of(path: Path) -> bytes:
    remedy = "Convert it to Parquet, which is read lazily."
    if str(path) == "-":
        data = sys.stdin.buffer.read()
    else:
        limits.require(path.stat().st_size, limits.FILE_BYTES, "bytes in memory", remedy)
        data = path.read_bytes()
    if not data.strip():
        raise AgreementError("It is empty.")
    return data


def _headed(grid: Table, layout: Layout, options: FileOptions) -> tuple[Table, int | None]:
    return with_header(grid.take(grid.lines > options.skip), layout, options.header)


def _one_below_the_other(tables: dict[str, Table]) -> Table:
    first, *others = (without_junk(table)[0] for table in tables.values())
    if not others:
        return first
    for name, table in zip(list(tables)[1:], others, strict=True):
        if len(table.columns) != len(first.columns):
            raise AgreementError(
                f"Long tables are read as one, so {name} needs the same columns: {listing(first.names)}."
            )
    columns = tuple(stacked([column, *(table.find(column.name) for table in others)]) for column in first.columns)
    notes = tuple(note for table in (first, *others) for note in table.notes)
    return replace(
        first, columns=columns, lines=np.concatenate([table.lines for table in (first, *others)]), notes=notes
    )
