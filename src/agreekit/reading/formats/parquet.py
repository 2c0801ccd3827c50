"""A Parquet file, or a folder of parts that make one table."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from agreekit._util.text import listing
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.paths import opening, parquet_parts
from agreekit.reading.formats.series import column_of
from agreekit.reading.table import Table, require_cells

if TYPE_CHECKING:
    import polars as pl

# What pandas and Dask call an index that has no name.
_UNNAMED_INDEX = r"^__(index_level_\d+|null_dask_index)__$"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


def scan_parquet(path: Path) -> "pl.LazyFrame":
    """The table without any unnamed index, which would pass for a rater."""
    import polars as pl

    with opening("Parquet"):
        return _scan(path).select(pl.exclude(_UNNAMED_INDEX))


def read_parquet(path: Path) -> Table:
    import polars as pl

    with opening("Parquet"):
        scan = _scan(path)
        require_cells(scan.select(pl.len()).collect().item() * len(scan.collect_schema()))
        frame = scan.collect()
    table, levels = as_table(frame.select(pl.exclude(_UNNAMED_INDEX))), frame.select(pl.col(_UNNAMED_INDEX))
    # An index that starts again in each part names no subjects.
    if levels.width == 1 and (index := column_of("index", levels.to_series())).is_distinct:
        return replace(table, index=index)
    return table


def _scan(path: Path) -> "pl.LazyFrame":
    import polars as pl

    parts = parquet_parts(path) if path.is_dir() else [path]
    alike = defaultdict(list)
    for part in parts:
        alike[part.parent, tuple(pl.scan_parquet(part, glob=False).collect_schema().items())].append(part)
    scans = [
        _with_folder_columns(
            pl.scan_parquet(files, glob=False, hive_partitioning=False),
            folder.relative_to(path).parts if path.is_dir() else (),
        )
        for (folder, _), files in alike.items()
    ]
    names = [[name for name in scan.collect_schema() if not re.match(_UNNAMED_INDEX, name)] for scan in scans]
    for files, found in zip(alike.values(), names, strict=True):
        if set(found) != set(names[0]):
            raise AgreementError(
                f"The Parquet files in a folder are read as one table, but {files[0].name} has the columns "
                f"{listing(found)} and {parts[0].name} has {listing(names[0])}. If each file is one rater, give the "
                "files instead of the folder."
            )
    # A column of whole numbers is saved as floats in just those parts where it has a gap.
    scan = pl.concat(scans, how="diagonal_relaxed")
    orders = {name: pl.Enum(order) for name, order in _shared_orders(parts).items()}
    return scan.with_columns(pl.col(name).cast(pl.String).cast(order) for name, order in orders.items())


def _with_folder_columns(scan: "pl.LazyFrame", folders: tuple[str, ...]) -> "pl.LazyFrame":
    """A subfolder such as rater=Ann stands for a column. Polars would take the folders above the table too."""
    import polars as pl

    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    present = scan.collect_schema()
    return scan.with_columns(pl.lit(_folder_value(text)).alias(name) for name, text in pairs if name not in present)


def _folder_value(text: str) -> str | int | None:
    return None if text == _NO_VALUE else int(text) if _WHOLE_NUMBER.fullmatch(text) else text


def _shared_orders(parts: list[Path]) -> dict[str, list[Any]]:
    shared = _pandas_orders(parts[0])
    for part in parts[1:] if shared else ():
        found = _pandas_orders(part)
        shared = {name: order for name, order in shared.items() if found.get(name) == order}
    return shared


def _pandas_orders(file: Path) -> dict[str, list[Any]]:
    """The categories of each ordered categorical of text. Polars does not see them; pandas wrote them with PyArrow."""
    import polars as pl

    described = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}")).get("columns", [])
    names = [column["field_name"] for column in described if (column.get("metadata") or {}).get("ordered")]
    if not names or find_spec("pyarrow") is None:
        return {}
    from pyarrow.parquet import ParquetFile

    with ParquetFile(file) as opened:
        top = next(opened.iter_batches(1, columns=names), None)
    if top is None:
        return {}
    sizes = {column["field_name"]: (column.get("metadata") or {}).get("num_categories") for column in described}
    orders = {name: top[name].dictionary.to_pylist() for name in top.schema.names if hasattr(top[name], "dictionary")}
    return {
        name: order
        for name, order in orders.items()
        if len(order) == sizes[name] and all(isinstance(label, str) for label in order)
    }
