"""The columns of plain numbers in a pandas or Polars frame, taken out a block at a time.

Making a series of each column is slow, and so is wrapping a small frame for Narwhals.
"""

import sys
from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, spans
from agreekit._util.text import show
from agreekit.reading.columns import Column, numeric_columns

_CELLS_AT_ONCE = 1 << 21
_PLAIN = {"float32", "float64", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64))}


def has_blocks(data: Any) -> bool:
    kind: Any = type(data)
    return _is_frame(kind)


@lru_cache(maxsize=64)
def _is_frame(kind: type) -> bool:
    """Nobody has a frame without having imported its library."""
    return issubclass(
        kind, tuple(library.DataFrame for library in map(sys.modules.get, ("pandas", "polars")) if library)
    )


def holds_only_numbers(frame: Any) -> bool:
    return all(map(_kind_of_number, set(_listed(frame.dtypes))))


def names_in(frame: Any) -> list[Any]:
    return _listed(frame.columns)


def columns_of_numbers(frame: Any, names: list[Any]) -> dict[int, Column]:
    """By place. Some may be left out."""
    blocks: defaultdict[Any, list[int]] = defaultdict(list)
    for place, dtype in enumerate(_listed(frame.dtypes)):
        blocks[dtype].append(place)
    found: dict[int, Column] = {}
    for dtype, places in blocks.items():
        if len(places) < 2 or not (kind := _kind_of_number(dtype)):
            continue
        for span in spans(len(places), frame.shape[0], _CELLS_AT_ONCE):
            part = places[span]
            if (values := _values(frame, part, kind)) is not None:
                found.update(zip(part, numeric_columns([show(names[place]) for place in part], values), strict=True))
    return found


def index_of(frame: Any) -> Any:
    """A pandas index that says more than 0, 1, 2 and so on; otherwise None."""
    index = frame.index
    is_default = (
        index.name is None and index.dtype.kind == "i" and np.array_equal(index.to_numpy(), np.arange(len(index)))
    )
    return None if is_default else index


def is_pandas(frame: Any) -> bool:
    """Or a frame that works like one."""
    return hasattr(type(frame), "iloc")


def _values(frame: Any, places: list[int], kind: str) -> Array | None:
    values: Array
    if is_pandas(frame):
        values = (frame if len(places) == frame.shape[1] else frame.iloc[:, places]).to_numpy()
    else:
        # For a whole frame Polars wakes its threads, which takes longer than a small analysis.
        values = np.array([frame.to_series(place).to_numpy() for place in places]).T
    # One gap turns a whole block of integers into floats.
    return values if values.dtype.kind == kind else None


def _listed(values: Any) -> list[Any]:
    listed: list[Any] = values if isinstance(values, list) else values.tolist()
    return listed


@lru_cache(maxsize=256, typed=True)
def _kind_of_number(dtype: Any) -> str | None:
    """NumPy's letter for the type, if it is a plain one."""
    name = str(dtype).lower()
    is_plain = isinstance(dtype, np.dtype) or type(dtype).__module__.startswith("polars.")
    return name[0] if is_plain and name in _PLAIN else None
