"""Headers and names of files that are built from parts, as edema_Ann is from a variable and a rater."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product, starmap
from math import prod

from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.table import name_key
from agreekit.reading.words import suggests, token_spans, tokens

FIELDS = ("variable", "rater", "session", "subject", "condition", "facet")
UNNAMED = "(no name)"

Parts = dict[str, str]

_MARKS = "_.-/:|,;"
_SEPARATORS = f" {_MARKS}"
_LONGEST_NAME = 6


@dataclass(frozen=True)
class _Element:
    """A field or a fixed word. Any separator in a pattern stands for any other in a header."""

    text: str
    is_field: bool
    after_separator: bool


def fields_of(pattern: str) -> list[str]:
    return [element.text for element in _elements(pattern) if element.is_field]


@lru_cache(maxsize=64)
def _elements(pattern: str) -> list[_Element]:
    elements, separated = [], False
    for place, piece in enumerate(re.split(r"\{(\w*)\}", pattern)):
        if place % 2:
            if piece not in FIELDS:
                known = ", ".join(f"{{{field}}}" for field in FIELDS)
                raise AgreementError(f"A pattern knows {known}, and not {{{piece}}}.")
            elements.append(_Element(piece, True, separated))
            continue
        spans = token_spans(piece)
        elements += [_Element(piece[start:end].casefold(), False, False) for start, end in spans]
        separated = bool(piece) and not spans
    if not any(element.is_field for element in elements):
        raise AgreementError(f"A pattern needs parts in braces, as in '{{variable}}_{{rater}}'; got {quote(pattern)}.")
    return elements


def split_headers(names: Sequence[str], pattern: str) -> dict[str, Parts]:
    """The parts of each name that fits. Where a name can be cut in several ways, the other names decide.

    Of two parts, the session, rater or subject may be missing, as in size, size2, size3; its part is then empty.
    """
    elements = _elements(pattern)
    fields = list(dict.fromkeys(element.text for element in elements if element.is_field))
    anchor = next((name for name in FIELDS[1:] if name in fields), fields[0])
    ways = {name: found for name in names if (found := _every_way(name, pattern))}
    keys = {text: name_key(text) for found in ways.values() for parts in found for text in parts.values()}
    support = Counter(
        item for found in ways.values() for item in {(field, keys[parts[field]]) for parts in found for field in fields}
    )

    def merit(parts: Parts) -> tuple[int, ...]:
        shared = {field: support[field, keys[parts[field]]] for field in fields}
        by_name = sum(suggests(parts.get(field, ""), f"one {field}") for field in ("rater", "session"))
        is_word = not parts.get("variable", "")[:1].isdecimal()
        recurring = sum(min(times, 2) for times in shared.values())
        # Beside tone_Ann and tone_Bo, tone_Cy is by a further rater. It is not a further variable by nobody.
        is_known = any(times > 1 for field, times in shared.items() if parts[field])
        return recurring, is_known, is_word, shared[anchor], by_name, -len(parts[anchor])

    def as_likely(parts: Parts) -> tuple[int, ...]:
        return prod(support[field, keys[parts[field]]] for field in fields), *_with_short_names(parts)

    def in_full(parts: Parts) -> tuple[int, ...]:
        return all(parts.values()), *merit(parts)

    def size(cut: dict[str, Parts]) -> tuple[int, bool]:
        levels = {field: len({keys[parts[field]] for parts in cut.values()}) for field in fields}
        return sum(levels.values()), levels.get("variable") != 1

    def keeps_numbers(parts: Parts) -> bool:
        """A word that all the names share, as week in week_1, is no part without its number."""
        return not any(
            field != "variable" and support[field, keys[text]] == len(ways) and following[:1].isdecimal()
            for (field, text), (_, following) in pairwise(parts.items())
        )

    def cut_by(mark: str, rule: Callable[[Parts], tuple[int, ...]]) -> dict[str, Parts]:
        def key(parts: Parts) -> tuple[int, ...]:
            within = "".join(parts.values()).count(mark) if mark else 0
            return -within, len(fields) < 3 or keeps_numbers(parts), *rule(parts)

        return {name: max(found, key=key) for name, found in ways.items()}

    # All the names are cut by one rule: that which needs the fewest different parts.
    if len(fields) > 2:
        rules = _at_marks, _with_short_names, merit, as_likely
        cuts = starmap(cut_by, product(_plain_marks(list(ways), pattern, len(fields)) or [""], rules))
        return _spelled_alike(min(cuts, key=size), keys)

    def mended(cut: dict[str, Parts]) -> dict[str, Parts]:
        """A name that is plain in some headers is the same in those whose other part is spelled in two ways."""
        sure = {keys[parts[anchor]] for parts in cut.values() if merit(parts)[0] == 2 * len(fields)}
        return {
            name: max(ways[name], key=lambda parts: (keys[parts[anchor]] in sure, merit(parts)))
            if sure and keys[own[anchor]] not in sure
            else own
            for name, own in cut.items()
        }

    plain = (cut_by("", rule) for rule in (merit, in_full, _at_marks))
    best = min((one for cut in plain for one in (mended(cut), cut)), key=size)
    if "variable" in fields and len({keys[parts["variable"]] for parts in best.values()}) == len(best):
        # No variable has two columns. With a single variable, no rater's name recurs to show where the cut is.
        def as_one_variable(parts: Parts) -> tuple[bool, bool, tuple[int, ...]]:
            return all(parts.values()), support["variable", keys[parts["variable"]]] == len(best), merit(parts)

        best = {name: max(ways[name], key=as_one_variable) for name in best}
    return _spelled_alike(best, keys)


def _with_short_names(parts: Parts) -> tuple[int, ...]:
    """A variable's name may have many words. Those of raters and sessions have few, and may say what they are."""
    called = sum(suggests(parts.get(field, ""), f"one {field}") for field in ("rater", "session"))
    return called, -sum(len(text) for field, text in parts.items() if field != "variable")


def _plain_marks(names: Sequence[str], pattern: str, parts: int) -> list[str]:
    """The marks that stand between the parts of the pattern, or else of each name. In a pattern, _ is any mark."""
    stated = [mark for mark in _SEPARATORS if mark != "_" and pattern.count(mark) == parts - 1]
    return stated or [mark for mark in _MARKS if all(name.count(mark) == parts - 1 for name in names)]


def _at_marks(parts: Parts) -> tuple[int, ...]:
    """In "tone of voice_Ann Li_t1", the marks stand between the parts and the spaces within them."""
    within = "".join(parts.values())
    return -within.count("_"), -sum(map(within.count, _MARKS)), *_with_short_names(parts)


def _spelled_alike(cut: dict[str, Parts], keys: dict[str, str]) -> dict[str, Parts]:
    spelled: dict[tuple[str, str], str] = {}
    return {
        name: {field: spelled.setdefault((field, keys[text]), text) for field, text in parts.items()}
        for name, parts in cut.items()
    }


def split_names(names: Sequence[str], pattern: str) -> dict[str, Parts]:
    """The same, with a name for each part that is missing."""
    found = split_headers(names, pattern)
    empty = {
        field: name_for_empty([parts[field] for parts in found.values() if parts[field]])
        for field in fields_of(pattern)
    }
    return {name: {field: text or empty[field] for field, text in parts.items()} for name, parts in found.items()}


@lru_cache(maxsize=1 << 14)
def _every_way(name: str, pattern: str) -> list[Parts]:
    return list(_ways(name, _elements(pattern)))


def _ways(name: str, elements: list[_Element]) -> Iterator[Parts]:
    starts = [start for start, _ in token_spans(name)]
    words = tokens(name)
    if len(words) != len(starts):
        return
    cuts = [0, *starts[1:], len(name)]
    open_ended = len(elements) == 2 and all(element.is_field for element in elements)

    texts = [element.text for element in elements]
    optional = next((one for one in ("session", "rater", "subject") if one in texts), None)

    def lengths(place: int) -> range:
        element = elements[place]
        if not element.is_field:
            return range(1, 2)
        may_be_empty = open_ended and element.text == optional
        return range(
            not may_be_empty, 1 + (len(words) if element.text == "variable" else min(len(words), _LONGEST_NAME))
        )

    for sizes in product(*map(lengths, range(len(elements) - 1))):
        if (last := len(words) - sum(sizes)) not in lengths(len(elements) - 1):
            continue
        at, parts = 0, Parts()
        for element, size in zip(elements, (*sizes, last), strict=True):
            joined = 0 < at < len(words) and name[cuts[at] - 1].isalnum()
            if (element.after_separator and joined) or (not element.is_field and words[at] != element.text):
                break
            if element.is_field:
                text = _trimmed(name[cuts[at] : cuts[at + size]]) if size else ""
                parts[element.text] = f"{parts.get(element.text, '')} {text}".strip()
            at += size
        else:
            if any(parts.values()):
                yield parts


def _trimmed(text: str) -> str:
    text = text.strip(_SEPARATORS).rstrip(f"([{_SEPARATORS}")
    return text[:-1] if text.endswith((")", "]")) and not set("([") & set(text) else text


def name_for_empty(others: Sequence[str]) -> str:
    """What to call the rater or session whose headers leave that part out."""
    if not all(name.isdecimal() for name in others):
        return UNNAMED
    return "0" if "1" in others else "1"
