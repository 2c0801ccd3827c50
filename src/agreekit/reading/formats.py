"""Files that are not delimited text: workbooks, Parquet, JSON Lines, NumPy, SPSS and Stata."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from agreekit.data.labels import label_array
from agreekit.data.scale import Scale
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, translate
from agreekit.reading.delimited import decoded
from agreekit.reading.frames import as_table, column_of, require_cells
from agreekit.reading.table import ColumnNames, Table, as_list, globbed, matching
from agreekit.text import first_line, listing, option, quote, unknown

TEXT = (".csv", ".tsv", ".txt", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")
PARQUET = (".parquet", ".pq")


@contextmanager
def opening(kind: str) -> Iterator[None]:
    """Each format's library has its own errors for a damaged file; the user gets one."""
    try:
        yield
    except (AgreementError, MemoryError):
        raise
    except Exception as error:
        raise AgreementError(
            f"It cannot be read as {kind} ({first_line(error)}). It may be damaged or cut short."
        ) from None


def read_workbook(data: bytes, wanted: ColumnNames | None) -> dict[str, Table]:
    """The wanted sheets as grids of text, or else the only sheet that holds a table."""
    import fastexcel

    with opening("a workbook"):
        book = fastexcel.read_excel(data)
        grids = {}
        for name in book.sheet_names if wanted is None else _sheet_names(wanted, book.sheet_names):
            # As text, because a guessed number type would turn a late word into a gap.
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            require_cells(sheet.height * sheet.width)
            columns = [column_of(f"column{place}", series) for place, series in enumerate(sheet.to_polars(), 1)]
            grids[name] = Table(tuple(columns), np.arange(1, sheet.height + 1), named=False)
    tables = {name: grid for name, grid in grids.items() if sum(column.uses.sum() > 1 for column in grid.columns) > 1}
    if wanted is None and len(tables) > 1:
        raise AgreementError(
            f"It has several sheets with tables ({listing(map(quote, tables))}). Pick one with "
            f"{option('sheet', next(iter(tables)))}, or take each as a rater with {option('sheet', '*')}."
        )
    if not tables:
        return dict(list(grids.items())[:1])
    others = [name for name in grids if name not in tables]
    first = next(iter(tables))
    return (
        tables | {first: tables[first].noting(f"Set aside sheet {listing(map(quote, others))}: no table.")}
        if others
        else tables
    )


def _sheet_names(wanted: ColumnNames, names: list[str]) -> list[str]:
    found: list[int] = []
    for name in as_list(wanted):
        places = globbed(name, names) or matching(name, names)
        if not places and str(name).isdecimal() and 0 <= (place := int(name) - isinstance(name, str)) < len(names):
            places = [place]
        if not places:
            raise AgreementError(unknown("sheet", name, names))
        found += places
    return [names[place] for place in dict.fromkeys(found)]


def read_json(data: bytes, encoding: str | None) -> Table:
    """One record per line, or one array of records."""
    text = decoded(data, encoding)
    lines = [(number, line) for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()]
    if lines and lines[0][1].strip().startswith("[") and text.lstrip("[ \t\r\n").startswith("{"):
        with opening("JSON"):
            return as_table(json.loads(text))
    records = []
    for number, line in lines:
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError):
            raise AgreementError(f"Line {number} is not one whole JSON record. The file may be cut short.") from None
    with opening("JSON Lines"):
        return replace(as_table(records), lines=np.array([number for number, _ in lines]))


def scan_parquet(path: Path) -> Any:
    import polars as pl

    return (
        pl.scan_parquet(path, glob=False)
        if path.is_file()
        else pl.scan_parquet(parquet_files(path), hive_partitioning=True, glob=False)
    )


def parquet_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in PARQUET and path.is_file())


def _read_parquet(path: Path) -> Table:
    import polars as pl

    with opening("Parquet"):
        scan = scan_parquet(path)
        require_cells(scan.select(pl.len()).collect().item() * len(scan.collect_schema()))
        return as_table(scan.collect())


def _read_npy(path: Path) -> Table:
    with opening("a NumPy array"):
        return as_table(np.load(path, allow_pickle=False, mmap_mode="r"))


def _read_labelled(path: Path) -> Table:
    """An SPSS or Stata file. Its declared missing codes arrive as gaps."""
    try:
        import pyreadstat
    except ImportError:
        raise AgreementError("SPSS and Stata files need one more package: pip install pyreadstat.") from None
    is_stata = path.suffix.lower() == ".dta"
    with opening("a Stata file" if is_stata else "an SPSS file"):
        read: Any = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
        data, about = read(str(path), output_format="dict")
        declared = (
            {}
            if is_stata
            else read(str(path), output_format="dict", metadataonly=True, user_missing=True)[1].missing_ranges
        )
        table = as_table({name: list(values) for name, values in data.items()})
    columns = (
        _with_value_labels(column, about.variable_value_labels.get(column.name, {}), declared.get(column.name, []))
        for column in table.columns
    )
    return replace(table, columns=tuple(columns))


def _with_value_labels(column: Column, names: dict[Any, str], missing: list[dict[str, Any]]) -> Column:
    """Value labels become the categories and their codes the scores, unless some values in use have no label."""
    is_text = any(isinstance(label, str) for label in column.labels)
    codes = sorted(
        code
        for code in names
        if isinstance(code, str) == is_text and not any(span["lo"] <= code <= span["hi"] for span in missing)
    )
    labels = label_array(names[code] for code in codes)
    if not codes or not set(column.labels) <= set(codes) or len(set(labels)) < len(labels):
        return column
    scale = Scale(labels, declared=True, ordered=not is_text, values=None if is_text else np.array(codes, dtype=float))
    places = np.array([codes.index(label) for label in column.labels], dtype=np.intp)
    return Column(column.name, translate(column.codes, places, len(codes)), labels, scale)


BY_PATH: dict[str, Callable[[Path], Table]] = {
    **dict.fromkeys(PARQUET, _read_parquet),
    ".npy": _read_npy,
    **dict.fromkeys((".sav", ".zsav", ".dta"), _read_labelled),
}
