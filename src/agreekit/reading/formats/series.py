"""One list, array, series or dict as a column."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from agreekit._util.arrays import Ints
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.reading.columns import Column, coded_column, encode, object_column, text_column, translate
from agreekit.reading.values import EXACT_IN_FLOAT

_MANY_VALUES = 10_000
_FLOATS = frozenset({float, np.float64, type(None)})


def labels_by_key(values: Any, name: str = "values") -> tuple[Column, Column] | None:
    """The keys and the values of a dict or a pandas Series. None for anything that has only positions."""
    if isinstance(values, Mapping):
        return object_column("index", list(values)), object_column(name, list(values.values()))
    if hasattr(values, "loc") and values.ndim == 1 and hasattr(values, "to_numpy"):
        return object_column("index", values.index.tolist()), column_of(name, values)
    return None


def column_of(name: str, values: Any) -> Column:
    """The values by position."""
    if isinstance(values, np.ndarray) and values.ndim == 1:
        return Column(name, *encode(values))
    if type(values).__name__ == "Categorical":
        return _from_categorical(name, values)
    if hasattr(values, "to_numpy"):
        import narwhals.stable.v2 as nw

        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return from_series(name, series)
        values = values.to_pylist() if hasattr(values, "to_pylist") else values
    if isinstance(values, str | bytes | Set | Mapping) or hasattr(values, "columns") or not np.iterable(values):
        raise AgreementError(f"Column {name} must be a list with one value per row.")
    cells = list(values)
    return Column(name, *encode(np.array(cells, dtype=float))) if _are_measured(cells) else object_column(name, cells)


def _are_measured(cells: list[Any]) -> bool:
    """Very many different fractions are no ids or labels, so the order in which they first appear says nothing."""
    top = cells[: 2 * _MANY_VALUES]
    return (
        len(top) > _MANY_VALUES
        and _FLOATS.issuperset(map(type, top))
        and len({cell for cell in top if cell is not None and float(cell) % 1 > 0}) > _MANY_VALUES / 2
        and _FLOATS.issuperset(map(type, cells))
    )


def from_series(name: str, series: Any) -> Column:
    """A Narwhals series."""
    import narwhals.stable.v2 as nw

    native, kind = series.to_native(), series.dtype
    if series.implementation.is_pandas_like():
        if native.dtype.name == "category":
            return _from_categorical(name, native.array)
        if hasattr(native.dtype, "pyarrow_dtype"):
            return column_of(name, native.array.__arrow_array__())
        if native.dtype.name in ("str", "string"):
            codes, texts = native.array.factorize()
            return coded_column(name, np.where(codes < 0, len(texts), codes), texts.to_numpy(dtype=object).tolist())
    if kind == nw.String and series.implementation.is_polars() and len(series) > _MANY_VALUES:
        return text_column(name, native)
    if kind == nw.String and series.implementation.is_pyarrow():
        whole = native.cast("large_string").combine_chunks().dictionary_encode()
        return coded_column(
            name, whole.indices.fill_null(len(whole.dictionary)).to_numpy(), whole.dictionary.to_pylist()
        )
    if kind == nw.Enum:
        return _declared(name, native.to_physical().fill_null(len(kind.categories)).to_numpy(), kind.categories, True)
    if kind == nw.Categorical and series.implementation.is_pyarrow() and native.type.ordered:
        whole = native.combine_chunks()
        codes = whole.indices.cast("int64").fill_null(len(whole.dictionary)).to_numpy()
        return _declared(name, codes, whole.dictionary.to_numpy(zero_copy_only=False), True)
    if kind.is_float() or (kind.is_integer() and kind not in (nw.Int128, nw.UInt128) and _survives_gaps(series)):
        return Column(name, *encode(series.to_numpy()))
    return object_column(name, series.to_list())


def _survives_gaps(whole_numbers: Any) -> bool:
    """With a gap, NumPy holds whole numbers as floats, and long ids would lose digits."""
    present = whole_numbers.drop_nulls()
    if len(present) == len(whole_numbers):
        return True
    return len(present) > 0 and max(-int(present.min()), int(present.max())) <= EXACT_IN_FLOAT


def _from_categorical(name: str, values: Any) -> Column:
    codes = np.where(values.codes < 0, len(values.categories), values.codes.astype(np.int64))
    return _declared(name, codes, values.categories.to_series(), bool(values.ordered))


def _declared(name: str, codes: Ints, categories: Any, ordered: bool) -> Column:
    """`codes` are places among the `categories`, with one more for a gap."""
    listed = column_of(name, categories)
    # Numbers come back sorted, but the declared order is the one that counts.
    in_order = object_column(name, [listed.at(place) for place in range(len(listed.codes))])
    scale = Scale(in_order.labels, declared=True, ordered=ordered, ranked=ordered)
    return Column(name, translate(codes, in_order.codes, scale.size), scale.labels, scale)
