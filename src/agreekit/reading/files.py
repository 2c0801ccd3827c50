"""From paths to tables, and from those tables to coded ratings."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats
from agreekit.data.ratings import Ratings
from agreekit.errors import AgreementError, Doubt
from agreekit.notices import Notice
from agreekit.reading import formats
from agreekit.reading.columns import stacked
from agreekit.reading.counts import from_counts
from agreekit.reading.crosstab import from_crosstab
from agreekit.reading.formats.delimited import text_table, with_checked_widths
from agreekit.reading.formats.paths import Paths, bytes_of, files_of, naming
from agreekit.reading.header import with_header
from agreekit.reading.junk import subject_rows, without_junk
from agreekit.reading.layout import Layout
from agreekit.reading.long import from_long, from_rater_tables
from agreekit.reading.table import ColumnNames, Table
from agreekit.reading.wide import from_wide
from agreekit.text import count, listing, quote, show


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    sheet: ColumnNames | None = None
    header: bool | None = None
    skip: int = 0
    encoding: str | None = None
    delimiter: str | None = None
    separator: str | None = None
    header_rows: int | None = None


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
        grid = text_table(bytes_of(path), FileOptions())
        matrix = np.array([column.values() for column in grid.columns]).T[grid.filled_rows()]
        if np.isnan(matrix).any():
            raise AgreementError("A weight matrix holds only numbers, in the scale's order and without labels.")
    return np.asarray(matrix, dtype=float)


def _tables_in(path: Path, layout: Layout, options: FileOptions) -> tuple[dict[str, Table], Layout]:
    tables = {}
    for name, table in formats.tables_in(path, options).items():
        tables[name], layout = headed(table, layout, options)
    return tables, layout


def headed(table: Table, layout: Layout, options: FileOptions) -> tuple[Table, Layout]:
    if table.is_grid:
        table, header_line = _headed(table, layout, options)
        table = with_checked_widths(table, subject_rows(table)[0], header_line)
    if table.text is not None and table.text.delimiter == ";" and layout.spelling is not None:
        layout = replace(layout, spelling=replace(layout.spelling, semicolons=True))
    return replace(table, notes=tuple(map(_as_text, table.notes))), layout


def _as_text(notice: Notice | str) -> str:
    if isinstance(notice, str):
        return notice
    return Doubt(notice.text()) if notice.severity == "warning" else notice.text()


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
