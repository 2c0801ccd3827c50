"""Running Narwhals queries on a lazy table's own engine, with only small answers coming back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Ints, code_type
from agreekit._util.text import first_line
from agreekit.messages.errors import AgreementError, LimitError
from agreekit.messages.notices import Remedy
from agreekit.reading.formats.blocks import has_blocks

_WORD_BITS = 62

INTO_MEMORY = Remedy("To work in memory instead, read it with", lazy=False)


def as_lazy(data: Any) -> Any:
    """The data as a Narwhals LazyFrame, or None if it is no lazy table."""
    if isinstance(data, np.ndarray | list | tuple | Mapping) or has_blocks(data):
        return None
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_into_dataframe(data):
        return None
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.LazyFrame) else None


def fetch(frame: Any, what: str, limit: int, *remedies: Remedy) -> Any:
    """Run the query, unless its answer has more than `limit` rows."""
    found = run(frame.head(limit + 1))
    if len(found) > limit:
        raise LimitError(f"This lazy table has more than {limit:,} {what}, which is the limit.", *remedies, INTO_MEMORY)
    return found


def run(frame: Any) -> Any:
    try:
        return frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect()
    except MemoryError:
        raise
    except Exception as error:
        # Each engine has its own errors, and they surface only here, when the query runs.
        raise AgreementError(f"The table cannot be read lazily ({first_line(error)}).", INTO_MEMORY) from error


def looked_up(column: Any, table: Mapping[Any, int]) -> Any:
    """An expression for the table's value at the column, and 0 for anything else."""
    import narwhals.stable.v2 as nw

    return column.replace_strict(dict(table), default=0, return_dtype=nw.Int64)


class Words:
    """A row of small numbers as a few 64-bit integers, which engines add up and group much faster than many columns."""

    def __init__(self, places: int, largest: int) -> None:
        self.places, self.largest, self._bits = places, largest, largest.bit_length()
        self._per_word = _WORD_BITS // self._bits
        self.names = [f"word{number}" for number in range(-(-places // self._per_word))]

    def require_few(self, what: str, *remedies: Remedy) -> None:
        limits.require(self.places, limits.LAZY_WORDS * self._per_word, what, "", *remedies, INTO_MEMORY)

    def units(self, name: str) -> dict[int, int]:
        """What 1 in each of a word's places is worth."""
        first = self.names.index(name) * self._per_word
        return {
            place: 1 << (place - first) * self._bits for place in range(first, min(first + self._per_word, self.places))
        }

    def unpack(self, words: Sequence[Ints]) -> Ints:
        """Places x rows."""
        values = np.empty((self.places, len(words[0])), dtype=code_type(self.largest))
        for name, word in zip(self.names, words, strict=True):
            for place, unit in self.units(name).items():
                values[place] = word // unit % (1 << self._bits)
        return values
