"""Wording that messages and printed tables share."""

import math
import numbers
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from difflib import get_close_matches
from itertools import islice
from typing import Any

# The command sets this, so that a remedy is spelled the way its reader would type it.
on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


def option(name: str, value: object = None) -> str:
    """An option as the reader would type it: `--weight linear` or `weight='linear'`."""
    if not on_command_line.get():
        return f"{name}={'...' if value is None else repr(value)}"
    flag = "interval" if name == "method" else name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"--{flag}" if value is not False else "--independent" if name == "paired" else f"--no-{flag}"
    typed = ",".join(map(show, value)) if isinstance(value, list) else show(value)
    return f"--{flag} {shlex.quote(typed)}"


def shape_option(shape: str) -> str:
    return option(shape, True) if on_command_line.get() else f"Ratings.from_{shape} or read(..., {shape}=True)"


def show(label: object) -> str:
    """A label, id or name as text: whole numbers without a point, sets in order."""
    if isinstance(label, frozenset):
        return "{" + ", ".join(sorted(map(show, label))) + "}"
    if isinstance(label, numbers.Real) and not isinstance(label, numbers.Integral):
        return repr(float(label)).removesuffix(".0")
    return str(label)


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal or break a table."""
    return "".join(repr(char)[1:-1] if unicodedata.category(char) == "Cc" else char for char in text)


def quote(label: object) -> str:
    shown = show(label)
    return f"'{shown if len(shown) <= 60 else shown[:57] + '...'}'"


def listing(items: Iterable[object], total: int | None = None, most: int = 6) -> str:
    """The first few items and how many more there are. Give `total` to leave a long iterable unread."""
    if total is None:
        items = list(items)
        total = len(items)
    first = [show(item) for item in islice(items, most)]
    return ", ".join(first) + (f" and {total - len(first):,} more" if total > len(first) else "")


def count(amount: float, noun: str, plural: str | None = None) -> str:
    return f"{round(amount):,} {noun if round(amount) == 1 else plural or noun + 's'}"


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `what`, with the nearest name and the choices."""
    known = list(known)
    folded = {choice.casefold(): choice for choice in known[:10_000]}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {quote(folded[nearest[0]])}?" if nearest else ""
    return f"There is no {what} {quote(name)}.{hint} The choices are {listing(known, most=12)}."


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 4) + 0.0:.4f}" if math.isfinite(value) else "undefined"
    return "" if value is None else printable(str(value))


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A plain table: text to the left, numbers to the right."""
    rows = list(rows)
    lines = [[cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(isinstance(row[at], int | float) for row in rows) for at in range(len(header))]
    return "\n".join(
        "  ".join(
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in lines
    )


def strict_json(value: Any) -> Any:
    """The same data in JSON's own types, with None for NaN and infinity."""
    if isinstance(value, Mapping):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return str(value) if isinstance(value, str) else value
