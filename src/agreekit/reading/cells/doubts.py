"""Labels that were kept as they are, but look like gaps, like each other, like sets, or like numbers."""

from collections import Counter
from typing import Any

import numpy as np

from agreekit._util.text import count, listing, quote
from agreekit.data.labels import MISSING_WORDS, loose_key
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, warning
from agreekit.reading.cells.numerals import QUANTITY
from agreekit.reading.cells.spelling import Spelling

_LIKE_GAPS = frozenset({"null", "?", "??", "-", "--", "n.a.", "n.a", "missing"})
_GAP_CODES = frozenset({9, 77, 88, 97, 98, 99, 777, 888, 998, 999, 9999, -1, -9, -88, -99, -999, -9999})
_MANY_LABELS = 10_000
_SET_MARKS = ";|,+"
_FEW_QUANTITIES = 10
_SHORT_SCALE = 6


def doubts_about_labels(scale: Scale, spelling: Spelling) -> list[Notice]:
    """For a scale whose labels the user has not listed."""
    if scale.numbers is not None or scale.values is not None:
        return _stray_codes(scale, spelling) if scale.values is not None or not scale.declared else []
    if scale.declared:
        return []
    words = [label for label in scale.labels if isinstance(label, str)]
    if spelling.layout.scale in (None, "sets"):
        _refuse_unsplit_sets(words)
    notices = []
    suspects = (_LIKE_GAPS | MISSING_WORDS) - ({"-", "--"} if "+" in words else set())
    if gaps := [word for word in words if loose_key(word) in suspects and word != spelling.layout.blank_as]:
        notices.append(warning("label-like-gap", f"Counted {listing(map(quote, gaps))} as a label.", _make_gap(gaps)))
    alike = Counter(map(loose_key, words))
    if twins := [word for word in words if alike[loose_key(word)] > 1 and not spelling.categories]:
        notices.append(
            warning(
                "labels-alike",
                f"Counted {listing(map(quote, twins))} as {count(len(twins), 'different label')}, though they differ "
                "only in case, spacing or form.",
                Remedy("To count them as one, use", recode=...),
            )
        )
    if len(words) > _FEW_QUANTITIES and spelling.layout.scale != "nominal" and all(map(QUANTITY.fullmatch, words)):
        raise AgreementError(
            f"Ratings such as {quote(words[0])} hold a unit or a letter, so they cannot be compared as numbers. "
            "Take the unit out of the cells.",
            Remedy("If they are names of categories, add", scale="nominal"),
            code="units-in-cells",
        )
    return notices


def _stray_codes(scale: Scale, spelling: Spelling) -> list[Notice]:
    """A 99 among grades from 1 to 5 would swamp any weighted coefficient."""
    numbers = scale.numbers if scale.values is None else scale.values
    assert numbers is not None
    if scale.size >= _MANY_LABELS or _GAP_CODES.isdisjoint(numbers.tolist()):
        return []
    is_code = np.isin(numbers, list(_GAP_CODES))
    if not len(rest := numbers[~is_code]):
        return []
    room = max(2 * float(np.ptp(rest)), 4)
    if len(rest) > 1 and np.ptp(rest) <= _SHORT_SCALE and not (rest % 1).any():
        # On a short scale, two unused grades set a code apart, unless the grades themselves lie as far apart.
        room = max(2, float(np.diff(np.sort(rest)).max()))
    codes = [int(code) for code in numbers[is_code] if not rest.min() - room <= code <= rest.max() + room]
    if not codes:
        return []
    others = f"{rest.min():g} to {rest.max():g}" if len(rest) > 1 else f"{rest[0]:g}"
    finding = f"The rating {listing(codes)} lies far from the other ratings ({others})."
    if spelling.typed and spelling.layout.scale is None:
        raise AgreementError(
            finding,
            _make_gap(codes),
            Remedy("If it is a real rating, name the kind of scale with", scale=...),
            code="gap-code",
        )
    return [warning("gap-code", finding, _make_gap(codes))]


def _make_gap(labels: list[Any]) -> Remedy:
    return Remedy("If it marks a gap, read the table with", missing=labels)


def _refuse_unsplit_sets(words: list[str]) -> None:
    """A label such as "a;b" is a set if its parts turn up in other cells, alone or in other company."""
    for mark in _SET_MARKS:
        parts = {word: [part.strip() for part in word.split(mark)] for word in words[:2000]}
        uses = Counter(part for found in parts.values() for part in set(found))
        joined = [word for word, found in parts.items() if len(found) > 1 and all(found)]
        sets = [word for word in joined if all(uses[part] > 1 for part in parts[word])]
        if 2 * len(sets) > len(joined) or len(sets) > 2:
            raise AgreementError(
                f"Ratings such as {quote(sets[0])} seem to hold several labels each.",
                Remedy("To read them as sets of labels, add", separator=mark),
                Remedy("If each is one label, add", scale="nominal"),
                code="unsplit-sets",
            )
