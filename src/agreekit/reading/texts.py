"""Texts that come with their marks, and by which the raters' work is joined."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any


def from_pair(record: Any) -> Any:
    """spaCy's (text, {"entities": [...]}) as one record, and anything else as it is."""
    is_pair = isinstance(record, list | tuple) and len(record) == 2
    if is_pair and isinstance(record[0], str) and isinstance(record[1], dict) and "entities" in record[1]:
        return {"text": record[0], "entities": record[1]["entities"]}
    return record


@dataclass
class TextNames:
    """Numbers the texts, so that no output quotes one. A text that one rater has twice is two subjects, in order."""

    _names: dict[tuple[str, int], str] = field(default_factory=dict)
    _times: Counter[tuple[Any, str]] = field(default_factory=Counter)

    def next_of(self, rater: Any, text: str) -> str:
        # White space at the end moves no span.
        text = text.rstrip()
        self._times[rater, text] += 1
        return self._names.setdefault((text, self._times[rater, text]), f"text {len(self._names) + 1}")
