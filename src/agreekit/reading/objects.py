"""Tables in memory whose cells are objects, such as lists of spans, which the readers must not look into."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Number
from typing import Any

import numpy as np

from agreekit._util.text import quote, show
from agreekit.data.labels import label_array
from agreekit.data.marks import as_marks, looks_like_marks
from agreekit.messages.errors import AgreementError
from agreekit.reading.formats.blocks import has_blocks, holds_only_numbers
from agreekit.reading.texts import TextNames, from_pair
from agreekit.reading.values import plain

_PEEKED = 200


@dataclass(eq=False, slots=True)
class _Held:
    content: Any
    place: int

    def __str__(self) -> str:
        return f"object {self.place}"


def is_object(cell: Any) -> bool:
    """Whether a cell is anything but text, a number, a date or a gap."""
    is_simple = cell is None or cell is np.ma.masked or isinstance(cell, str | bytes | Number | np.generic)
    return not (is_simple or hasattr(cell, "isoformat") or type(cell).__name__ == "NAType")


def _cells(line: Any) -> Iterable[Any]:
    if isinstance(line, Mapping):
        return line.values()
    is_numeric = getattr(getattr(line, "dtype", None), "kind", "O") != "O"
    is_array = hasattr(line, "tolist") and getattr(line, "ndim", 0) > is_numeric
    return line if isinstance(line, list | tuple) or is_array else ()


def first_cells(data: Any) -> Iterable[Any]:
    """Some cells from the start of a table, at a cost that does not grow with it."""
    if isinstance(data, np.ndarray) and data.dtype != object:
        return data[0, :_PEEKED] if data.ndim > 2 and data.size else ()
    if hasattr(type(data), "columns"):
        if has_blocks(data) and holds_only_numbers(data):
            return ()
        import narwhals.stable.v2 as nw

        if hasattr(data, "iloc") and hasattr(data, "to_numpy"):
            return list(data.iloc[:_PEEKED, :_PEEKED].to_numpy(object).flat)
        if not nw.dependencies.is_into_dataframe(data):
            return ()
        try:
            frame = nw.from_native(data, eager_only=True).head(_PEEKED)
        except (TypeError, nw.exceptions.DuplicateError):
            return ()
        return chain.from_iterable(one.to_list() for one in frame.iter_columns() if one.dtype in (nw.List, nw.Object))
    return chain.from_iterable(islice(_cells(line), _PEEKED) for line in islice(_cells(data), _PEEKED))


def holds_marks(data: Any) -> bool:
    return any(looks_like_marks(cell) or _marked_text(cell) for cell in first_cells(data))


def _marked_text(cell: Any) -> tuple[str, Any] | None:
    record = from_pair(cell)
    is_text = isinstance(record, dict) and isinstance(record.get("text"), str)
    return (
        (record["text"], record["entities"]) if is_text and isinstance(record.get("entities"), list | tuple) else None
    )


def _by_text(data: Any) -> Any:
    """Each rater's list of texts with their entities, by the text, since the lists may be in different orders."""
    if not (isinstance(data, Mapping) and any(map(_marked_text, first_cells(data)))):
        return data
    names, keyed = TextNames(), {}
    for rater, cells in data.items():
        texts = [_marked_text(cell) for cell in cells if cell is not None]
        if not all(texts):
            raise AgreementError(
                f"Not all that is under {quote(rater)} is a text with its entities. Give each rater a list of "
                "(text, {'entities': [...]}) or of {'text': ..., 'entities': [...]}."
            )
        keyed[rater] = {names.next_of(rater, text): marks for text, marks in filter(None, texts)}
    return keyed


def interning() -> Callable[[Any], Any]:
    """A function that gives back the first object that it saw with the same parts in the same order."""
    seen: dict[Any, Any] = {}
    return lambda cell: seen.setdefault(_key(cell), cell)


def _key(value: Any) -> Any:
    if type(value) in (list, tuple, dict):
        return type(value), *map(_key, value.items() if isinstance(value, dict) else value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return np.ndarray, value.shape, value.dtype, value.tobytes()
    if type(value) is set:
        return set, frozenset(value)
    try:
        hash(value)
    except TypeError:
        return id, id(value)
    return value


def held(data: Any, convert: Callable[[Any], Any]) -> tuple[Any, dict[str, Any]]:
    """The table with each object in a wrapper that passes for a plain label, and the options that name its columns."""
    wrappers: dict[int, _Held] = {}
    data = _by_text(data) if convert is as_marks else data

    def hold(cell: Any) -> _Held | None:
        if not is_object(cell) and plain(cell) is None:
            return None
        content = convert(cell)
        return wrappers.setdefault(id(content), _Held(content, len(wrappers)))

    if isinstance(data, list | tuple | np.ndarray) and not (len(data) and isinstance(data[0], Mapping)):
        if not all(map(np.iterable, data)) or len(set(map(len, data))) != 1:
            raise AgreementError(
                "Ratings need one row per subject and one column per rater, with rows of equal length (None marks a "
                "gap). For two lists a and b, pass {'A': a, 'B': b}."
            )
        return np.stack([label_array(map(hold, row)) for row in data]), {}
    columns = _columns(data)
    names = [name for name in columns if any(map(is_object, _cells(columns[name])))]
    for name in names:
        column = columns[name]
        if hasattr(column, "loc"):
            columns[name] = column.map(hold)
        else:
            cells = list(map(hold, _cells(column)))
            columns[name] = dict(zip(column, cells, strict=True)) if isinstance(column, Mapping) else cells
    # To name an address would be to ask for it.
    raters = [list(columns).index(name) if "@" in show(name) else show(name) for name in names]
    return columns, {"rating": show(names[0])} if len(names) == 1 else {"raters": raters or None}


def _columns(data: Any) -> Any:
    """A copy whose columns may be replaced."""
    if hasattr(data, "loc"):
        return data.copy()
    if isinstance(data, Mapping):
        return {name: column.to_list() if hasattr(column, "null_count") else column for name, column in data.items()}
    if isinstance(data, list | tuple):
        return {name: [row.get(name) for row in data] for name in dict.fromkeys(chain.from_iterable(data))}
    import narwhals.stable.v2 as nw

    return nw.from_native(data, eager_only=True).to_dict(as_series=False)
