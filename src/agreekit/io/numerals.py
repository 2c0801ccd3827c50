"""Numbers as they are typed around the world: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

import math
import numbers
import re
from collections.abc import Iterable
from typing import Any

from agreekit.errors import AgreementError
from agreekit.model.labels import as_number, tidy
from agreekit.text import option, quote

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
        return float(label) if isinstance(label, numbers.Real) else math.nan
    number = as_number(label)
    if number is None and label.lstrip()[:1] in "0123456789+-,\u2212":
        return next(reversed(_readings(label).values()), math.nan)
    return math.nan if number is None else number


def respelled_numbers(texts: Iterable[str], decimal: str | None, likely: str | None) -> dict[str, float]:
    """The values of those texts that Python would not read as a number, or would read as the wrong one.

    1,234 has two readings. `decimal` settles it, else the other numbers do, else `likely`.
    """
    texts = list(texts)
    if decimal != "," and all(as_number(text) is not None or not _readings(text) for text in texts):
        return {}
    readings = {text: found for text in texts if (found := _readings(text))}
    plain_marks = {next(iter(found)) for found in readings.values() if len(found) == 1}
    mark = decimal or (next(iter(plain_marks)) if len(plain_marks) == 1 else None if plain_marks else likely)
    values = {}
    for text, found in readings.items():
        if len(set(found.values())) > 1 and mark is None:
            raise AgreementError(
                f"{quote(text)} could be {found['.']:g} or {found[',']:g}. Say which mark is the decimal one: "
                f"{option('decimal', '.')} or {option('decimal', ',')}."
            )
        values[text] = found.get(mark or ".", next(iter(found.values())))
    return values
