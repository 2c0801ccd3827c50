"""Where ratings come from, and the table that a layout makes of it."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from agreekit._util.arrays import Bools, Ints
from agreekit._util.text import unknown
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.reading import formats
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column
from agreekit.reading.formats.delimited import with_checked_widths
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.json_text import Document
from agreekit.reading.formats.nesting import paths_to_offer, unnested
from agreekit.reading.formats.paths import brat_files, naming
from agreekit.reading.layout import FILE_OPTIONS, Layout
from agreekit.reading.rows.addresses import with_plain_aliases
from agreekit.reading.rows.filters import prepared
from agreekit.reading.rows.header import with_header
from agreekit.reading.rows.junk import require_answers, subject_rows, with_empty_rows
from agreekit.reading.rows.stacking import as_one, with_name_parts
from agreekit.reading.table import Table, TextShape
from agreekit.reading.tools import OF_A_PLAIN_TABLE, brat, export_in
from agreekit.reading.tools.export import Export, export_of
from agreekit.reading.tools.files import Files, names_for

# Gives a table with its empty rows, and if asked also with the lines of text that have no cells at all.
Restore = Callable[[bool], Table]
T = TypeVar("T")


class Origin(NamedTuple):
    path: Path | None = None
    file: str = ""
    sheet: str = ""


Contents = dict[str, tuple[Origin, Table | Document]]


@dataclass(frozen=True)
class Sheet:
    """One table of data rows, with the layout in that table's own column names."""

    table: Table
    layout: Layout
    typed: bool = False
    semicolons: bool = False
    files: tuple[Path, ...] = ()
    # The table with its empty rows, if it had any. Under `blank_as` they may be subjects.
    with_empty_rows: Callable[[], Table] | None = None
    # Gives the group of each row, while a study is being split.
    groups_in: Callable[[Table], Column] | None = None
    # Where the table was made from an annotation tool's export, and the raters in it that are models.
    export: Export | None = None
    models: tuple[str, ...] = ()
    # Before `where` left any row out.
    unfiltered: Table | None = None
    # The first file's JSON, or the data in memory.
    document: Any = field(default=None, repr=False, compare=False)

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.layout, self.typed, self.semicolons)


class Source:
    """Detection asks for the same source under several layouts, so each step is done once and kept."""

    def __init__(self, load: Callable[[Layout], Contents], files: tuple[Path, ...] | None, data: Any = None) -> None:
        """`files` is None for `data` in memory."""
        self._load, self.files, self._data = load, files, data
        self._kept: dict[tuple[Any, ...], Any] = {}

    @classmethod
    def of_files(cls, files: list[Path]) -> "Source":
        return cls(
            lambda layout: _tables_in(files, layout), tuple(path.absolute() for path in files if str(path) != "-")
        )

    @classmethod
    def of_table(cls, data: Any) -> "Source":
        def load(layout: Layout) -> Contents:
            stem = "rater" if layout.rating is None else "column"
            return {"": (Origin(), unnested(data, layout.unnest) if layout.unnest else as_table(data, stem))}

        return cls(load, None, data)

    def _once(self, step: str, layout: Layout, options: tuple[str, ...], work: Callable[[], T]) -> T:
        key = (step, *map(vars(layout).__getitem__, options))
        if key not in self._kept:
            self._kept[key] = work()
        return cast(T, self._kept[key])

    def _contents(self, layout: Layout) -> Contents:
        return self._once("load", layout, ("sheet", "delimiter", "unnest"), lambda: self._load(layout))

    def tables(self, layout: Layout) -> dict[str, tuple[Path | None, Table]]:
        tables = {}
        for name, ((path, *_), content) in self._contents(layout).items():
            with nullcontext() if path is None else naming(path):
                tables[name] = path, formats.as_a_table(content)
        return tables

    def rows(self, layout: Layout) -> dict[str, tuple[Table, Restore | None]]:
        return self._once(
            "rows",
            layout,
            (*FILE_OPTIONS, "counts", "crosstab", "rename"),
            lambda: {name: _data_rows(path, table, layout) for name, (path, table) in self.tables(layout).items()},
        )

    def _export(self, layout: Layout) -> Export | None:
        with collector_paused():
            if self.files and all(map(brat_files, self.files)):
                layout.allow_only("a brat project", "encoding")
                return export_of(brat.read(list(self.files), layout.encoding), layout)
            contents = self._contents(layout)
            documents = {path: one for (path, *_), one in contents.values() if path and isinstance(one, Document)}
            if len(documents) == len(contents):
                return export_in(Files(dict(zip(names_for(list(documents)), documents.values(), strict=True)), layout))
            export = export_in(Files({name: table for name, (table, _) in self.rows(layout).items()}, layout))
            if export is None and isinstance(self._data, list) and isinstance(self._data[0], dict):
                return export_in(Files({"export": Document(self._data, None, ())}, layout))
            return export

    def sheet(self, layout: Layout) -> Sheet:
        roles = ("subject", "rater", "rating", "session", "only", "where")
        export = self._once("export", layout, (*FILE_OPTIONS, *OF_A_PLAIN_TABLE, *roles), lambda: self._export(layout))
        if export is not None:
            return Sheet(export.table, layout, self.files is not None, files=self.files or (), export=export)
        documents = (one.value for _, one in self._contents(layout).values() if isinstance(one, Document))
        document = next(documents, None if layout.unnest else self._data)
        try:
            return self._plain_sheet(layout, document)
        except AgreementError as error:
            if isinstance(document, dict) and not (layout.role_columns() or layout.join):
                lead = "If the keys of its nested records are subjects or raters, or lead to the table, add"
                remedies = (Remedy(lead, unnest=path) for path in paths_to_offer(document))
                error.notice = replace(error.notice, remedies=(*remedies, *error.notice.remedies))
            raise

    def _plain_sheet(self, layout: Layout, document: Any) -> Sheet:
        raw, found = self.tables(layout), self.rows(layout)
        tables = {name: table for name, (table, _) in found.items()}
        names = {name for table in tables.values() for name in table.names} if layout.rename else set()
        if lost := [old for old, new in dict(layout.rename).items() if str(new) not in names]:
            raise AgreementError(unknown("column to rename called", lost[0], sorted(names)))
        whole = None
        semicolons = any(table.text is not None and table.text.delimiter == ";" for _, table in raw.values())
        if not any(table.rows for table in tables.values()):
            raise AgreementError("There are no ratings: every cell is empty or missing.")
        if len(tables) == 1:
            layout.refuse("a single table", "join")
            ((table, restore),) = found.values()
            if restore is not None and not (layout.explode or layout.fill_down):
                whole = partial(_prepared_whole, restore, Spelling(layout, self.files is not None, semicolons))
        elif layout.counts or layout.crosstab:
            raise AgreementError("Counts and cross tables are read from one file or sheet at a time.")
        else:
            if layout.join is not None:
                tables = {name: restore(True) if restore else table for name, (table, restore) in found.items()}
            origins = [origin for origin, _ in self._contents(layout).values()]
            sources = {"file": [one.file for one in origins], "sheet": [one.sheet for one in origins]}
            table, layout = as_one(tables, sources, layout)
        if table.notices:
            table = replace(table, notices=require_answers(table.notices, layout.where))
        table, layout = with_name_parts(with_plain_aliases(table, layout), layout)
        sheet = Sheet(table, layout, self.files is not None, semicolons, self.files or (), whole)
        return replace(sheet, table=prepared(table, sheet.spelling), unfiltered=table, document=document)


@contextmanager
def collector_paused() -> Iterator[None]:
    """JSON, lists in cells and very wide tables make many objects and no cycles, and a search for any takes long."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _prepared_whole(restore: Restore, spelling: Spelling) -> Table:
    return prepared(with_plain_aliases(restore(False), spelling.layout), spelling)


def is_paths(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return True
    if isinstance(data, list | tuple | set):
        return bool(data) and all(isinstance(item, str | os.PathLike) for item in data)
    # Such as the result of Path.glob.
    return hasattr(type(data), "__next__")


def _tables_in(files: list[Path], layout: Layout) -> Contents:
    tables: Contents = {}
    for path, name in zip(files, names_for(files), strict=True):
        with naming(path):
            if brat_files(path):
                raise AgreementError("A brat project cannot be read together with other files.")
            sheets = formats.contents_of(path, layout)
        for sheet, table in sheets.items():
            key = name if len(sheets) == 1 else sheet if len(files) == 1 else f"{name} {sheet}"
            tables[key] = Origin(path, name, sheet if len(sheets) > 1 else ""), table
    return tables


def _refuse_spaces(table: Table) -> None:
    cells = {len(label.split()) for label in table.columns[0].labels[:100]}
    if len(table.columns) == 1 and len(cells) == 1 and cells != {1}:
        raise AgreementError(
            "Each line is one cell, with spaces in it.",
            Remedy("If the spaces stand between cells, add", delimiter=" "),
            code="spaces",
        )


def _data_rows(path: Path | None, table: Table, layout: Layout) -> tuple[Table, Restore | None]:
    raw, empty = table, ~table.filled_rows
    if not table.is_grid:
        if layout.crosstab:
            return table.renamed(layout.rename), None
        rows, notices = subject_rows(table, layout.rename)
        table = table.renamed(layout.rename)
        return table.take(rows).noting(*notices), partial(_with_rows, table, rows | empty) if empty.any() else None
    assert path is not None
    with naming(path):
        if table.text is not None and layout.delimiter is None:
            _refuse_spaces(table)
        table, header_line = with_header(table, layout)
        rows, notices = subject_rows(table, layout.rename)
        table = with_checked_widths(table, rows, header_line)
    table = replace(table, is_grid=False).renamed(layout.rename)
    if layout.crosstab:
        return table, None
    first, footer = table.lines[0], table.lines[table.filled_rows & ~rows]
    table = table.take(rows).noting(*notices)
    # Empty rows above a footer or below a title only set these off.
    empty &= raw.lines > raw.lines[~empty & (raw.lines < first)].max(initial=layout.skip)
    if table.rows and (footer > table.lines[-1]).any():
        empty &= raw.lines < table.lines[-1]
    return table, partial(_with_empty_lines, table, raw.text, raw.lines[empty]) if empty.any() else None


def _with_rows(table: Table, rows: Bools, bare_lines: bool) -> Table:
    return table.take(rows)


def _with_empty_lines(table: Table, text: TextShape | None, lines: Ints, bare_lines: bool) -> Table:
    return with_empty_rows(table, lines if bare_lines or text is None else lines[text.widths[lines - 1] > 1])
