"""Arrays and nested lists, which have no column names."""

from collections.abc import Collection, Mapping, Sequence, Set
from itertools import chain
from typing import Any

import numpy as np

from agreekit._util.arrays import Array
from agreekit.data.labels import label_array
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.sizes import require_cells
from agreekit.reading.values import EXACT_IN_FLOAT

_MOST_AXES = 3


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
