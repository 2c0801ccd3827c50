"""JSON and JSON Lines."""

import io
import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agreekit._util.arrays import Ints
from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.reading.formats.decoding import as_utf8
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.nesting import keys_set_aside
from agreekit.reading.formats.paths import opening
from agreekit.reading.table import Table

_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


def looks_like_json(data: bytes) -> bool:
    return _START.match(data) is not None


@dataclass(frozen=True)
class Document:
    """A file's JSON. `lines` has the number of each record's line, where there is one on each."""

    value: Any
    lines: Ints | None
    notices: tuple[Notice, ...]

    @property
    def records(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]

    @cached_property
    def table(self) -> Table:
        with opening("JSON"):
            if self.lines is None:
                return _from_document(self.value).noting(*self.notices)
            return replace(as_table(self.value), lines=self.lines).noting(*self.notices)


def read_json(data: bytes, encoding: str | None, by_line: bool) -> Document:
    """A record on each line, or one document. `by_line` says which a file of a single line is meant to be."""
    data, notes = as_utf8(data, encoding)
    text = data.decode()
    whole = text.strip()
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    with opening("JSON"):
        first, end = decoder.raw_decode(whole)
        is_record = by_line and isinstance(first, dict) and "\n" not in whole
        if is_record or end < len(whole):
            return Document(*_from_lines(text, decoder), notes)
    return Document(first, None, notes)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two values for one key, which would lose a rating without a word."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise AgreementError(f"The key {quote(repeated)} occurs twice in one JSON object. Keep only one of them.")
    return fields


def _from_lines(text: str, decoder: json.JSONDecoder) -> tuple[list[Any], Ints]:
    records, numbers = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                records.append(decoder.decode(line))
            except json.JSONDecodeError:
                raise AgreementError(
                    f"Line {number} is not one whole JSON record. The file may be cut short."
                ) from None
            numbers.append(number)
    return records, np.array(numbers)


def _from_document(document: Any) -> Table:
    if not isinstance(document, dict):
        return as_table(document if isinstance(document, list) else [document])
    nested = [key for key, value in document.items() if isinstance(value, dict | list)]
    if not nested:
        return as_table([document])
    if len(nested) > 1 or not _holds_a_table(document[nested[0]]):
        return as_table(document)
    table = _from_document(document[nested[0]])
    if others := [key for key in document if key != nested[0]]:
        return table.noting(keys_set_aside(nested[0], others))
    return table


def _holds_a_table(value: dict[str, Any] | list[Any]) -> bool:
    return any(isinstance(member, dict | list) for member in (value.values() if isinstance(value, dict) else value))
