"""Arrays, lists, dicts, data frames and NumPy's files as tables."""

import os
from collections.abc import Collection, Mapping, Sequence, Set, Sized
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Ints, code_type
from agreekit._util.text import count, listing, quote, show
from agreekit.data.labels import label_array
from agreekit.messages.errors import AgreementError, LimitError
from agreekit.reading.columns import Column, numeric_columns, stacked
from agreekit.reading.formats import blocks
from agreekit.reading.formats.paths import opening
from agreekit.reading.formats.series import column_of, from_series, labels_by_key
from agreekit.reading.table import Table, is_too_sparse, require_cells
from agreekit.reading.values import EXACT_IN_FLOAT

_MOST_AXES = 3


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


def is_array(data: Any) -> bool:
    """Whether the data has no column names."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    return isinstance(data, list | tuple) and not (data and isinstance(data[0], Mapping))


def as_array(data: Any) -> Array:
    array = data if isinstance(data, np.ndarray) else _from_lists(data)
    require_cells(array.size)
    if not array.size:
        raise AgreementError("There are no ratings: the table is empty.")
    if not 2 <= array.ndim <= _MOST_AXES:
        raise AgreementError(
            "Ratings need one row per subject and one column per rater, with rows of equal length (None marks a gap), "
            f"but this has shape {array.shape}. For two lists a and b, pass {{'A': a, 'B': b}}."
        )
    return array


def _from_lists(rows: Sequence[Any]) -> Array:
    """`np.array` would pad every text to the longest, round long whole numbers, and drop masks and keys."""
    cells, shape = rows, [len(rows)]
    while True:
        kinds = set(map(type, cells))
        if any(hasattr(kind, "loc") for kind in kinds):
            raise AgreementError(
                "A list of pandas Series or data frames does not say whether each is a rater or a subject. For "
                "raters, pass a dict such as {'A': a, 'B': b}. For subjects, pass pandas.DataFrame(the_list)."
            )
        length = _common_length(cells) if len(shape) <= _MOST_AXES and all(map(_is_axis, kinds)) else None
        if length is None:
            return _typed(cells, kinds).reshape(shape)
        require_cells(len(cells) * length)
        cells, shape = list(chain.from_iterable(cells)), [*shape, length]


def _is_axis(kind: type) -> bool:
    is_sequence = issubclass(kind, Collection) or (hasattr(kind, "__array__") and hasattr(kind, "__len__"))
    return is_sequence and not issubclass(kind, str | bytes | Set | Mapping)


def _common_length(rows: Sequence[Any]) -> int | None:
    try:
        lengths = set(map(len, rows))
    except TypeError:
        # A masked cell is an array without a length.
        return None
    return lengths.pop() if len(lengths) == 1 else None


def _typed(cells: Sequence[Any], kinds: set[type]) -> Array:
    if all(issubclass(kind, int | float | np.integer) and kind is not bool for kind in kinds):
        numbers = np.array(cells)
        if numbers.dtype.kind != "f" or not (np.abs(numbers) >= EXACT_IN_FLOAT).any():
            return numbers
    return label_array(cells)


def read_npy(path: Path) -> Table:
    with opening("a NumPy array"):
        return as_table(np.load(path, allow_pickle=False, mmap_mode="r"))
