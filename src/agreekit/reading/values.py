"""The value of one cell, in types that can be compared and looked up."""

import sys
from collections.abc import Hashable, Mapping, Set
from decimal import Decimal
from typing import Any

import numpy as np

from agreekit._util.text import show
from agreekit.data.labels import Fields, Listed, Marks
from agreekit.messages.errors import AgreementError

EXACT_IN_FLOAT = 2**53
_DEEPEST = 50


def is_too_long_for_float(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > EXACT_IN_FLOAT


def plain(value: Any, depth: int = 0) -> Any:
    """A value in Python's own types, and None for every kind of gap."""
    if type(value) is int and abs(value) <= EXACT_IN_FLOAT:
        return value
    if type(value) in (set, frozenset) and depth < _DEEPEST:
        return frozenset([plain(member, depth + 1) for member in value])
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, int):
        if abs(value) > sys.float_info.max:
            raise AgreementError("A cell holds a number of more than 308 digits, which is too large. Correct it.")
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, np.floating):
        # A single-precision 0.1 is meant as 0.1.
        return plain(float(str(value)))
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return plain(value.item(), depth)
    if isinstance(value, Decimal):
        is_long_and_whole = value.is_finite() and abs(value) > EXACT_IN_FLOAT and value == value.to_integral_value()
        return plain(int(value) if is_long_and_whole else float(value))
    if isinstance(value, bytes):
        return plain(value.decode(errors="backslashreplace"))
    return _collection(value, depth + 1)


def plain_each(values: list[Any]) -> list[Any]:
    """The same list if it is all text and has no blank, as a million ids may be."""
    if set(map(type, values)) == {str} and all(map(str.strip, values)):
        return values
    return list(map(plain, values))


def _collection(value: Any, depth: int) -> Any:
    if depth > _DEEPEST:
        raise AgreementError(f"A cell holds lists or dicts more than {_DEEPEST} levels deep. Give plain labels.")
    if isinstance(value, Marks):
        return value
    if isinstance(value, Mapping | Fields):
        items = ((key, plain(member, depth)) for key, member in dict(value).items())
        return Fields(sorted(items, key=lambda item: (show(item[0]), isinstance(item[0], str))))
    if isinstance(value, Set):
        return frozenset(plain(member, depth) for member in value)
    if isinstance(value, list | tuple | np.ndarray):
        return Listed(plain(member, depth) for member in value)
    if not isinstance(value, Hashable):
        raise AgreementError(f"A cell holds a {type(value).__name__}, which cannot be a label. Give text or a number.")
    return value
