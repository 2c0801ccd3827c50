"""Texts by which the raters' work is joined, and the names that keep them out of every output."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Ints
from agreekit._util.text import ADDRESS, quote, show
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.columns import SAMPLED_LABELS, Column
from agreekit.reading.layout import Layout
from agreekit.reading.rows.addresses import asks_for_addresses

_HIDDEN = re.compile(r"\btext [0-9a-f]{14}\b")
_LONGEST_LABEL = 25


def from_pair(record: Any) -> Any:
    """spaCy's (text, {"entities": [...]}) as one record, and anything else as it is."""
    is_pair = isinstance(record, list | tuple) and len(record) == 2
    if is_pair and isinstance(record[0], str) and isinstance(record[1], dict) and "entities" in record[1]:
        return {"text": record[0], "entities": record[1]["entities"]}
    return record


def hidden_name(text: str) -> str:
    """It depends on the text alone. A counter would pair the wrong subjects of tables that were read apart."""
    return f"text {blake2b(text.encode(errors='surrogatepass'), digest_size=7).hexdigest()}"


def is_hidden(name: Any) -> bool:
    return isinstance(name, str) and _HIDDEN.search(name) is not None


@dataclass
class TextNames:
    """A text that one rater has twice is two subjects, in order."""

    _times: Counter[tuple[Any, str]] = field(default_factory=Counter)

    def next_of(self, rater: Any, text: str) -> str:
        # White space at the end moves no span.
        text = text.rstrip()
        self._times[rater, text] += 1
        return hidden_name(text + " " * (self._times[rater, text] - 1))


def are_long(labels: Array) -> bool:
    return bool(np.mean([len(str(label)) for label in labels[:SAMPLED_LABELS]]) > _LONGEST_LABEL)


def unquoted(ids: Column, layout: Layout, merged: Sequence[Notice] = ()) -> tuple[Column, list[Notice]]:
    """The subjects' ids and the notes on `merged` spellings, without the ids that are texts or addresses."""
    if (option := _option_that_shows(ids.labels, layout)) is None:
        return ids, list(merged)
    alike = f"Read the ids in {quote(ids.name)} that differ only in letter case or white space as one."
    hidden = f"The subjects are named by codes, so that no output quotes what is in {quote(ids.name)}."
    return ids.relabelled(hidden_name(show(label)) for label in ids.labels.tolist()), [
        *(replace(one, sentence=alike) for one in merged),
        note("texts-hidden", hidden, Remedy("To show it, add", **{option: True})),
    ]


def _option_that_shows(labels: Array, layout: Layout) -> str | None:
    if labels.dtype != object or not len(labels):
        return None
    first = [label.strip() for label in labels[:SAMPLED_LABELS].tolist() if isinstance(label, str)]
    # A path or a serial number may be as long as a text, but has no spaces. Nor has Chinese.
    if are_long(labels) and 2 * sum(" " in one or not one.isascii() for one in first) > len(first):
        return None if layout.texts else "texts"
    has_address = any("@" in one and ADDRESS.fullmatch(one) for one in first)
    return "emails" if has_address and not asks_for_addresses(layout) else None


def first_rows(subject: Column | None, lines: Ints) -> Mapping[str, int]:
    """Where the user finds each subject whose name is hidden."""
    if subject is None or not any(map(is_hidden, subject.labels[:1].tolist())):
        return {}
    codes, first = np.unique(subject.codes[subject.filled], return_index=True)
    return dict(zip(subject.labels[codes].tolist(), lines[subject.filled][first].tolist(), strict=True))


def by_name(given: Mapping[str, Any], hidden: Mapping[str, int]) -> dict[str, Any]:
    """What the user gave by subject, where a key may be a text whose name is hidden."""
    return {(name if hidden and (name := hidden_name(key)) in hidden else key): one for key, one in given.items()}
