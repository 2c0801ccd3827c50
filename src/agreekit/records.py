"""Lighter forms of a frozen dataclass and of a cache, for what even a small analysis makes many of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar, dataclass_transform

Value = TypeVar("Value")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[Value]) -> type[Value]:
    """A dataclass that is frozen for the type checker alone, and so is made in a third of the time.

    What users get to hold stays a frozen dataclass.
    """
    return dataclass(unsafe_hash=True)(cls)


class Once(Generic[Value]):
    """As `functools.cache`, which takes longer to set up than a small fit takes to run."""

    __slots__ = ("_compute", "_values")

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute = compute
        self._values: Value | None = None

    def __call__(self) -> Value:
        if self._values is None:
            self._values = self._compute()
        return self._values
