"""Wording that messages and printed tables share."""

import numbers
import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


def show(label: object) -> str:
    """A label, id or name as text: whole numbers without a point, sets in order."""
    # The checks against abstract types below are slow, and most labels need none of them.
    if type(label) is str or type(label) is int:
        return str(label)
    if isinstance(label, frozenset):
        return "{" + ", ".join(sorted(map(show, label))) + "}"
    if isinstance(label, numbers.Real) and not isinstance(label, numbers.Integral):
        return repr(float(label)).removesuffix(".0")
    return str(label)


# C0 and C1 controls, the marks that set the direction of text, Unicode's line breaks, and what XML cannot hold.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal or break a table."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]+")


def holds_address(name: str) -> bool:
    """Whether an e-mail address stands anywhere in the name."""
    return ADDRESS.search(name) is not None


def without_addresses(text: str) -> str:
    return ADDRESS.sub("(e-mail address)", text)


def joined(items: Iterable[str]) -> str:
    """Every item, since a paper cannot say "and 3 more"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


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
