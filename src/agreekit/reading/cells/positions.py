"""Cells that say where something is: numbers, times on a clock, and the BIO tags of tokens."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.reading.cells.numerals import rough_number
from agreekit.reading.columns import Column

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
TAG = re.compile(r"O|[BIESLU]-\S.*")


def positions_in(column: Column, respelled: dict[str, float] | None = None) -> Floats:
    """By row, with times on a clock in seconds, and NaN for anything else."""
    known = respelled or {}
    labels = column.labels.tolist()
    return np.array([*(known[one] if one in known else _position(one) for one in labels), math.nan])[column.codes]


def _position(label: Any) -> float:
    if hasattr(label, "total_seconds"):
        return float(label.total_seconds())
    if math.isfinite(number := rough_number(label)) or not (found := _CLOCK.fullmatch(str(label).strip())):
        return number
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def are_tags(labels: Iterable[Any]) -> bool:
    """Whether the labels are such as O, B-PER and I-PER, with at least one token outside a span and one inside."""
    starts = set()
    for label in labels:
        if not (isinstance(label, str) and TAG.fullmatch(label.strip())):
            return False
        starts.add(label.strip()[0])
    return "O" in starts and len(starts) > 1
