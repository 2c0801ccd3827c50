"""Labels that were kept as they are, but look like gaps, like each other, or like numbers."""

from collections import Counter

import numpy as np

from agreekit.data.labels import MISSING_WORDS, loose_key
from agreekit.data.scale import MOST_UNDECLARED_CATEGORIES, Scale
from agreekit.errors import AgreementError, Doubt
from agreekit.reading.numerals import QUANTITY
from agreekit.text import count, listing, option, quote

_LIKE_GAPS = frozenset({"null", "?", "??", "-", "--", "n.a.", "n.a", "missing"})
_GAP_CODES = (9, 77, 88, 97, 98, 99, 777, 888, 998, 999, 9999, -1, -9, -88, -99, -999, -9999)


def doubts_about_labels(scale: Scale, from_file: bool) -> list[str]:
    """For a scale that the user has not declared."""
    if scale.numbers is not None:
        return _stray_codes(scale, from_file)
    words = [label for label in scale.labels if isinstance(label, str)]
    notes: list[str] = []
    suspects = (_LIKE_GAPS if from_file else _LIKE_GAPS | MISSING_WORDS) - ({"-", "--"} if "+" in words else set())
    if gaps := [word for word in words if loose_key(word) in suspects]:
        notes.append(
            Doubt(f"Counted {listing(map(quote, gaps))} as a label. If it marks a gap, {_make_gap(gaps, from_file)}.")
        )
    alike = Counter(map(loose_key, words))
    if not from_file and (twins := [word for word in words if alike[loose_key(word)] > 1]):
        notes.append(
            Doubt(
                f"Counted {listing(map(quote, twins))} as {count(len(twins), 'different label')}, though they differ "
                "only in case, spacing or form."
            )
        )
    if len(words) > MOST_UNDECLARED_CATEGORIES // 2 and all(QUANTITY.fullmatch(word) for word in words):
        notes.append(
            Doubt(
                f"Ratings such as {quote(words[0])} were read as text, so only exact matches agree. To use them as "
                "numbers, take the unit out of the cells."
            )
        )
    return notes


def _stray_codes(scale: Scale, from_file: bool) -> list[str]:
    """A 99 among grades from 1 to 5 would swamp any weighted coefficient."""
    assert scale.numbers is not None
    is_code = np.isin(scale.numbers, _GAP_CODES) if scale.size < 10_000 else np.zeros(scale.size, dtype=bool)
    rest = scale.numbers[~is_code]
    if not is_code.any() or len(rest) < 2:
        return []
    room = max(2 * float(np.ptp(rest)), 4)
    codes = [int(code) for code in scale.numbers[is_code] if not rest.min() - room <= code <= rest.max() + room]
    if not codes:
        return []
    finding = (
        f"{listing(codes)} lies far from the other ratings ({rest.min():g} to {rest.max():g}). If it marks a gap, "
        f"{_make_gap(codes, from_file)}"
    )
    if from_file and np.abs(rest).max() <= MOST_UNDECLARED_CATEGORIES:
        raise AgreementError(f"The rating {finding}; if it is a label, list the whole scale in {option('categories')}.")
    return [Doubt(f"The rating {finding}.")]


def _make_gap(labels: list[str] | list[int], from_file: bool) -> str:
    return f"add {option('missing', labels)}" if from_file else "replace it with None"
