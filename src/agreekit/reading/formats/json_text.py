"""JSON and JSON Lines."""

import io
import json
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from agreekit.errors import AgreementError
from agreekit.notices import note
from agreekit.reading.formats.decoding import decoded
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.paths import opening
from agreekit.reading.table import Table
from agreekit.text import listing, quote

_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


def looks_like_json(data: bytes) -> bool:
    return _START.match(data) is not None


def read_json(data: bytes, encoding: str | None, by_line: bool) -> Table:
    """A record on each line, or one document. `by_line` says which a file of a single line is meant to be."""
    text, notes = decoded(data, encoding)
    whole = text.strip()
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    with opening("JSON"):
        first, end = decoder.raw_decode(whole)
        is_record = by_line and isinstance(first, dict) and "\n" not in whole
        table = _from_lines(text, decoder) if is_record or end < len(whole) else _from_document(first)
    return table.noting(*notes)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two values for one key, which would lose a rating without a word."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise AgreementError(f"The key {quote(repeated)} occurs twice in one JSON object. Keep only one of them.")
    return fields


def _from_lines(text: str, decoder: json.JSONDecoder) -> Table:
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
    return replace(as_table(records), lines=np.array(numbers))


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
        sentence = f"Read the table under {quote(nested[0])}, and set aside {listing(map(quote, others))}."
        return table.noting(note("keys-set-aside", sentence))
    return table


def _holds_a_table(value: dict[str, Any] | list[Any]) -> bool:
    return any(isinstance(member, dict | list) for member in (value.values() if isinstance(value, dict) else value))
