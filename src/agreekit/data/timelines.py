"""Codes that were applied to stretches of a recording."""

from collections.abc import Iterable
from typing import Any, Self

from agreekit.data.labels import Marks

TIMED = "timed codes"


class Timeline(Marks):
    """One coder's segments (start, stop, code) of one recording, which runs from 0 to `length` if that is known."""

    length: float | None

    def __new__(cls, segments: Iterable[tuple[Any, ...]], length: float | None = None) -> Self:
        timeline = super().__new__(cls, segments)
        timeline.length = length
        return timeline
