"""Ids of subjects, raters and clusters, with one spelling each. They stay text: 1.10 is not 1.1."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit._util.arrays import distinct_columns
from agreekit._util.text import listing, quote, show
from agreekit.data.labels import MISSING_WORDS, label_array, tidy
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.columns import Column

# A lazy table's engine runs these two patterns as well.
PADDED_NUMBER = r"^0*(\d+)(\.0+)?$"
UNTIDY = r"[^!-~\n]"

_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!", "#n/a")
NO_IDS = MISSING_WORDS | set(_ERRORS)

KEEP_CASE = Remedy("If letter case matters, add", keep_case=True)


def spelled_ids(column: Column, what: str, keep_case: bool) -> tuple[Column, list[Notice]]:
    """For ids that were typed into a file: 007 is 7, and NA or #REF! is no id."""
    if column.labels.dtype != object or not len(column.labels):
        return column, []
    # There may be a million ids, so they are worked on as one text.
    typed = [label if isinstance(label, str) else show(label) for label in column.labels.tolist()]
    joined = "\n".join(typed)
    if joined.count("\n") >= len(typed) or re.search(UNTIDY, joined):
        joined = "\n".join(map(tidy, typed))
    texts, folded = joined.split("\n"), joined.casefold()
    keys = joined if keep_case else folded
    if keys.startswith("0") or "\n0" in keys or ".0" in keys:
        keys = re.sub(PADDED_NUMBER, r"\1", keys, flags=re.MULTILINE)
    if NO_IDS.isdisjoint(folded.split("\n")) and len(set(keys.split("\n"))) == len(texts):
        return replace(column, labels=label_array(texts)), []
    first: dict[str, str] = {}
    labels = [
        None if text.casefold() in NO_IDS else first.setdefault(key, text)
        for key, text in zip(keys.split("\n"), texts, strict=True)
    ]
    merged = {text: label for text, label in zip(texts, labels, strict=True) if label not in (None, text)}
    return column.relabelled(labels), merged_notes(f"Read {what}", merged)


def merged_notes(lead: str, merged: dict[str, str | None] | dict[str, str]) -> list[Notice]:
    if not merged:
        return []
    by_case = any(text != label and text.casefold() == str(label).casefold() for text, label in merged.items())
    pairs = listing((f"{quote(text)} as {quote(label)}" for text, label in merged.items()), len(merged))
    return [note("merged-spellings", f"{lead} {pairs}.", *([KEEP_CASE] if by_case else []))]


def together(parts: Sequence[Column]) -> Column:
    """One id for each combination of several, and none where a part is missing."""
    if len(parts) == 1:
        return parts[0]
    example, kind = distinct_columns(np.stack([part.codes.astype(np.int64) for part in parts]))
    shown = [label_array([*map(show, part.labels.tolist()), ""])[part.codes[example]] for part in parts]
    labels = label_array(map(" / ".join, zip(*shown, strict=True)))
    return Column(parts[0].name, kind, labels).keeping(np.all([part.filled[example] for part in parts], axis=0))
