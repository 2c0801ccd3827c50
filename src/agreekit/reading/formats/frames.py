"""Arrays, lists, dicts and data frames as tables."""

import os
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from agreekit._util.arrays import Ints, code_type
from agreekit._util.text import count, listing, quote, show
from agreekit.data.labels import label_array
from agreekit.messages.errors import AgreementError, LimitError
from agreekit.reading.columns import Column, numeric_columns, stacked
from agreekit.reading.formats import blocks
from agreekit.reading.formats.nested import as_array, is_array
from agreekit.reading.formats.series import column_of, from_series, labels_by_key
from agreekit.reading.formats.sizes import is_too_sparse, require_cells
from agreekit.reading.table import Table

__all__ = ["as_array", "as_table", "column_of", "is_array", "labels_by_key", "require_cells"]


def as_table(data: Any, stem: str = "column") -> Table:
    """Columns without names are called `stem` and a number."""
    if isinstance(data, str | bytes | os.PathLike):
        raise AgreementError("This is a file name, not a table. Read the file first: agreekit.read(path).")
    if is_array(data):
        array = as_array(data)
        if array.ndim != 2:
            raise AgreementError(f"This needs a table of rows and columns, but the array has shape {array.shape}.")
        names = [f"{stem}{place + 1}" for place in range(array.shape[1])]
        if type(array) is np.ndarray and array.dtype.kind in "iuf":
            return _table(numeric_columns(names, array), named=False)
        return _table(list(map(column_of, names, array.T)), named=False)
    if isinstance(data, np.ndarray):
        data = {name: data[name] for name in data.dtype.names or ()}
    elif isinstance(data, list | tuple):
        data = _columns_of_records(data)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    return _from_frame(data)


def _columns_of_records(records: Sequence[Any]) -> dict[Any, list[Any]]:
    for row, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise AgreementError(f"Record {row} is {quote(record)}, but the others have named fields. Remove it.")
    names = dict.fromkeys(chain.from_iterable(records))
    _require_dense(len(records), len(names), sum(map(len, records)))
    return {name: [record.get(name) for record in records] for name in names}


def _require_dense(rows: int, columns: int, given: int) -> None:
    if is_too_sparse(rows * columns, given):
        raise LimitError(
            f"Its {count(given, 'value')} would make a table of {count(rows, 'row')} and {count(columns, 'column')} "
            "that is almost empty. Give one record for each rating instead, with the same three fields in each: the "
            "subject, the rater and the rating."
        )
    require_cells(rows * columns)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    require_cells(sum(len(values) for values in data.values() if isinstance(values, Sized) and np.iterable(values)))
    found = {name: labels_by_key(values, show(name)) for name, values in data.items()}
    keyed = [pair for pair in found.values() if pair is not None]
    if not keyed:
        return _table([column_of(show(name), values) for name, values in data.items()])
    if bare := [name for name, pair in found.items() if pair is None]:
        raise AgreementError(
            f"Some columns say which subject each rating is for, but {quote(bare[0])} does not, so they cannot be "
            "matched. Give all of them as Series or dicts, or all of them as plain lists."
        )
    index, columns = _aligned(keyed)
    is_default = bool(index.filled.all()) and all(
        show(key) == str(row) for row, key in enumerate(index.labels[index.codes])
    )
    return _table(columns, index=index, default_index=is_default)


def _aligned(keyed: list[tuple[Column, Column]]) -> tuple[Column, list[Column]]:
    """Every key, in the order in which they first appear, and each column with a row for each."""
    every = stacked([keys for keys, _ in keyed])
    parts = np.split(every.codes, np.cumsum([len(keys.codes) for keys, _ in keyed])[:-1])
    if all(np.array_equal(part, parts[0]) for part in parts):
        return keyed[0][0], [values for _, values in keyed]
    for keys, values in keyed:
        if len(keys.labels) < len(keys.codes):
            raise AgreementError(
                f"The subject ids of {quote(values.name)} repeat or have gaps, so its ratings cannot be matched with "
                "the others. Give each rating its own id."
            )
    _require_dense(len(every.labels), len(keyed), len(every.codes))
    first_seen = np.argsort(np.unique(every.codes, return_index=True)[1])
    rows = np.argsort(first_seen)
    columns = [_spread(values, rows[part], len(rows)) for part, (_, values) in zip(parts, keyed, strict=True)]
    return replace(every, codes=first_seen), columns


def _spread(column: Column, rows: Ints, length: int) -> Column:
    codes = np.full(length, len(column.labels), dtype=code_type(len(column.labels)))
    codes[rows] = column.codes
    return replace(column, codes=codes)


def _from_frame(data: Any) -> Table:
    frame: Any = None if blocks.has_blocks(data) else _wrapped(data)
    rows, width = (data if frame is None else frame).shape
    require_cells(rows * width)
    names = blocks.names_in(data) if frame is None else frame.columns
    found = blocks.columns_of_numbers(data, names) if frame is None else {}
    if frame is None and (len(found) < width or len(set(names)) < width):
        frame = _wrapped(data)
    columns = [found.get(place) or from_series(show(name), frame.get_column(name)) for place, name in enumerate(names)]
    if (index := blocks.index_of(data) if blocks.is_pandas(data) else None) is None:
        return _table(columns, default_index=blocks.is_pandas(data))
    return _table(columns, index=column_of(show(index.name or "index"), label_array(index)))


def _wrapped(data: Any) -> Any:
    import narwhals.stable.v2 as nw

    try:
        return nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError:
        raise AgreementError("Some columns have the same name. Give each its own.") from None
    except TypeError:
        raise AgreementError(
            f"Cannot read ratings from a {type(data).__name__}. Pass an array, nested lists, a dict of columns, or a "
            "pandas, Polars or Arrow table; collect a lazy table first."
        ) from None


def _table(
    columns: list[Column], named: bool = True, index: Column | None = None, default_index: bool = False
) -> Table:
    lengths = {len(column.codes) for column in columns}
    if len(lengths) > 1:
        found = listing(f"{column.name} has {len(column.codes):,}" for column in columns)
        raise AgreementError(f"The columns differ in length ({found}). Mark gaps with None.")
    if not any(lengths):
        raise AgreementError("There are no ratings: the table is empty.")
    return Table(tuple(columns), np.arange(1, lengths.pop() + 1), named, index, default_index=default_index)
