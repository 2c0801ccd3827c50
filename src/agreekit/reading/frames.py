"""Arrays, lists, dicts and data frames as tables."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit import limits
from agreekit.arrays import Array
from agreekit.data.labels import label_array
from agreekit.data.scale import Scale
from agreekit.errors import AgreementError
from agreekit.reading.columns import Column, encode, text_column, translate
from agreekit.reading.table import Table
from agreekit.text import listing, show


def is_array(data: Any) -> bool:
    """Whether the data has no column names."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    return isinstance(data, list | tuple) and not (data and isinstance(data[0], Mapping))


def as_array(data: Any) -> Array:
    if isinstance(data, np.ndarray):
        array = data
    else:
        try:
            array = np.array(data)
        except ValueError:
            array = np.array(data, dtype=object)
        if array.dtype.kind in "US":
            # NumPy would spell numbers and NaN as text to match their neighbours.
            array = np.array(data, dtype=object)
    require_cells(array.size)
    if not array.size:
        raise AgreementError("There are no ratings: the table is empty.")
    if array.ndim not in (2, 3):
        raise AgreementError(
            "Ratings need one row per subject and one column per rater, with rows of equal length (None marks a gap), "
            f"but this has shape {array.shape}. For two lists a and b, pass {{'A': a, 'B': b}}."
        )
    return array


def require_cells(cells: int) -> None:
    remedy = "Pass the ratings as a Polars LazyFrame or another lazy table, or as counts."
    limits.require(cells, limits.CELLS, "cells in memory", remedy)


def as_table(data: Any, stem: str = "column") -> Table:
    """Columns without names are called `stem` and a number."""
    if isinstance(data, str | bytes | os.PathLike):
        raise AgreementError("This is a file name, not a table. Read the file first: agreekit.read(path).")
    if is_array(data):
        array = as_array(data)
        if array.ndim != 2:
            raise AgreementError(f"This needs a table of rows and columns, but the array has shape {array.shape}.")
        return _table([column_of(f"{stem}{place + 1}", values) for place, values in enumerate(array.T)], named=False)
    if isinstance(data, np.ndarray):
        data = {name: data[name] for name in data.dtype.names or ()}
    elif isinstance(data, list | tuple):
        names = dict.fromkeys(name for record in data for name in record)
        data = {name: [record.get(name) for record in data] for name in names}
    if isinstance(data, Mapping):
        return _from_mapping(data)
    return _from_frame(data)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    keyed = [values for values in data.values() if isinstance(values, Mapping) or hasattr(values, "loc")]
    if keyed and len(keyed) == len(data) and any(list(other.keys()) != list(keyed[0].keys()) for other in keyed):
        # Dicts and pandas series say which subject each rating is for, so position must not decide.
        ids = list(dict.fromkeys(key for values in keyed for key in values.keys()))  # noqa: SIM118
        columns = [column_of(show(name), [values.get(key) for key in ids]) for name, values in data.items()]
        return _table(columns, index=column_of("index", ids))
    columns = [
        column_of(show(name), list(values.values()) if isinstance(values, Mapping) else values)
        for name, values in data.items()
    ]
    return _table(columns)


def _from_frame(data: Any) -> Table:
    import narwhals as nw

    try:
        frame = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError:
        raise AgreementError("Some columns have the same name. Give each its own.") from None
    except TypeError:
        raise AgreementError(
            f"Cannot read ratings from a {type(data).__name__}. Pass an array, nested lists, a dict of columns, or a "
            "pandas, Polars or Arrow table; collect a lazy table first."
        ) from None
    require_cells(frame.shape[0] * frame.shape[1])
    columns = [_from_series(show(series.name), series) for series in frame.iter_columns()]
    index = nw.maybe_get_index(frame)
    if index is None or (
        index.name is None and index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
    ):
        return replace(_table(columns), default_index=index is not None)
    return _table(columns, index=column_of(show(index.name or "index"), label_array(index)))


def _table(columns: list[Column], named: bool = True, index: Column | None = None) -> Table:
    lengths = {len(column.codes) for column in columns}
    if len(lengths) > 1:
        found = listing(f"{column.name} has {len(column.codes):,}" for column in columns)
        raise AgreementError(f"The columns differ in length ({found}). Mark gaps with None.")
    if not any(lengths):
        raise AgreementError("There are no ratings: the table is empty.")
    return Table(tuple(columns), np.arange(1, lengths.pop() + 1), named, index)


def column_of(name: str, values: Any) -> Column:
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return Column(name, *encode(values))
    if type(values).__name__ == "Categorical":
        return _from_categorical(name, values)
    if hasattr(values, "to_numpy"):
        import narwhals as nw

        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return _from_series(name, series)
        values = values.to_pylist() if hasattr(values, "to_pylist") else values
    if isinstance(values, str) or not np.iterable(values):
        raise AgreementError(f"Column {name} must be a list with one value per row.")
    return Column(name, *encode(label_array(values)))


def _from_series(name: str, series: Any) -> Column:
    import narwhals as nw

    native = series.to_native()
    if series.implementation.is_pandas_like() and native.dtype.name == "category":
        return _from_categorical(name, native.array)
    if series.dtype == nw.String and series.implementation.is_polars():
        return text_column(name, native)
    if series.dtype == nw.Enum:
        return _declared(Column(name, *encode(label_array(series.to_list()))), series.dtype.categories, ordered=True)
    if series.dtype == nw.Categorical and nw.is_ordered_categorical(series) and series.implementation.is_pyarrow():
        categories = native.combine_chunks().dictionary.to_pylist()
        return _declared(Column(name, *encode(label_array(series.to_list()))), categories, ordered=True)
    # Long ids would lose digits on the way through floating point.
    if series.dtype.is_float() or (
        series.dtype.is_integer() and not (series.null_count() and (series.abs() > 2**53).any())
    ):
        return Column(name, *encode(series.to_numpy()))
    return Column(name, *encode(label_array(series.to_list())))


def _from_categorical(name: str, values: Any) -> Column:
    labels = label_array(values.categories.tolist())
    codes = np.where(values.codes < 0, len(labels), values.codes.astype(np.int64))
    return _declared(Column(name, codes, labels).relabelled(labels), labels, bool(values.ordered))


def _declared(column: Column, categories: Any, ordered: bool) -> Column:
    scale = Scale(encode(label_array(categories))[1], declared=True, ordered=ordered)
    return Column(column.name, translate(column.codes, scale.places(column.labels), scale.size), scale.labels, scale)
