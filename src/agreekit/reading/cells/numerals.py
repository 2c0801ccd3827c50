"""Numbers as they are typed around the world: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import math
import numbers
import re
from collections.abc import Iterable
from typing import Any

from agreekit._util.text import quote
from agreekit.data.labels import as_number, tidy
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

# A number with its unit, such as 12.5 mm or 10%.
QUANTITY = re.compile(r"\s*[-+$\u20ac\u00a3]*\d[\d.,]*\s*[^\d\s]{0,8}\s*")
_GRAMMAR = {
    ".": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([, ']\d{3})+|(?=\.\d))(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ']\d{3})+|(?=,\d))(,\d+)?([eE][+-]?\d+)?"),
}


def _readings(text: str) -> dict[str, float]:
    """The number that the text is under each decimal mark that can make sense of it."""
    text = tidy(text)
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, grammar in _GRAMMAR.items()
        if grammar.fullmatch(text)
    }


def rough_number(label: Any) -> float:
    if not isinstance(label, str):
        # The check against the abstract type is slow, so the usual types come first.
        return float(label) if isinstance(label, (float, int, numbers.Real)) else math.nan
    number = as_number(label)
    if number is None and label.lstrip()[:1] in "0123456789+-,\u2212":
        return next(reversed(_readings(label).values()), math.nan)
    return math.nan if number is None else number


def respelled_numbers(texts: Iterable[str], decimal: str | None, semicolons: bool) -> dict[str, float]:
    """The values of the texts that are numbers, unless Python reads them all correctly as they are.

    1,234 and 1.234 have two readings each. `decimal` settles which, or else the other numbers do.
    """
    texts = list(texts)
    if decimal != "," and not semicolons and all(as_number(text) is not None or not _readings(text) for text in texts):
        return {}
    readings = {text: found for text in texts if (found := _readings(text))}
    mark = decimal or _evident_mark(readings, semicolons)
    values = {}
    for text, found in readings.items():
        if len(set(found.values())) > 1 and mark is None:
            raise AgreementError(
                f"{quote(text)} could be {found['.']:g} or {found[',']:g}.",
                Remedy("If the point is the decimal mark, add", decimal="."),
                Remedy("If the comma is, add", decimal=","),
                code="decimal-mark",
            )
        values[text] = found.get(mark or ".", next(iter(found.values())))
    return values


def _evident_mark(readings: dict[str, dict[str, float]], semicolons: bool) -> str | None:
    marks = {next(iter(found)) for found in readings.values() if len(found) == 1}
    if not marks and semicolons:
        # Semicolons separate cells where the comma is the decimal mark. Yet nobody groups thousands in every number.
        if any("," in text for text in readings):
            return ","
        return "." if all("." in text for text in readings) else None
    return marks.pop() if len(marks) == 1 else None
