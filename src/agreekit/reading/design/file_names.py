"""Files or sheets are the raters, unless their names say that they may be sessions, or raters and something else."""

from collections import Counter
from dataclasses import replace

from agreekit._util.text import listing, quote
from agreekit.reading.design.reading import Reading, View
from agreekit.reading.patterns import split_names
from agreekit.reading.words import family, suggests, tokens

# The reading with the files as raters comes after this many others, so that a script is still offered it.
_AHEAD = 3


def with_file_names(view: View, found: list[Reading]) -> list[Reading]:
    origin = view.table.origin
    merits = [one.merit for one in found if one.sheet.layout.rater == origin]
    if origin is None or origin in view.stated_roles or view.layout.raters or not merits:
        return found
    if view.layout.file_pattern is not None:
        # The parts of the names have their roles, which leaves none for the whole.
        fits = [one for one in found if one.sheet.layout.rater != origin and not one.doubts]
        return fits or [one.doubted("no part of the files' names is the rater") for one in view.again(ignore=origin)]
    names = list(map(str, view.sheet.table.find(origin).labels))
    if patterns := _patterns_for(names):
        doubt = "are made of two parts"
        others = [
            replace(reading, description=_parts_in_words(names, pattern))
            for pattern in patterns
            for reading in view.again(file_pattern=pattern)[:1]
        ]
    elif all(map(_names_an_occasion, names)) and len({tokens(name)[:-1] for name in names}) == 1:
        doubt, others = "may be those of sessions", view.again(session=origin)[:1]
        # Where each file has several raters, other roles for the files would crowd this one out.
        merits = [one.merit for one in found]
    else:
        return found
    doubt = f"the names {listing(map(quote, names), most=4)} {doubt}"
    others = [replace(one, merit=max(merits) + (_AHEAD - 0.5 - place) / 100) for place, one in enumerate(others)]
    return [replace(one, objection=None).doubted(doubt) for one in (*others, *found)]


def _names_an_occasion(name: str) -> bool:
    stem = (family(name) or "").rpartition(" ")[2] if name[-1].isdecimal() else ""
    return not suggests(name, "one rater") and (suggests(name, "one session") or suggests(stem, "covariate"))


def _patterns_for(names: list[str]) -> list[str]:
    """If both parts of some name recur in others, a pattern for each way to give them roles, the likeliest first."""
    for mark in ("_", ""):
        found = split_names(names, f"{{rater}}{mark}{{session}}").values()
        parts = [Counter(own[field] for own in found) for field in ("rater", "session")]
        if len(found) == len(names) and any(parts[0][own["rater"]] > 1 < parts[1][own["session"]] for own in found):
            first, second = (sum(suggests(one, "one rater") - _names_an_occasion(one) for one in own) for own in parts)
            ways = [("rater", role) for role in ("session", "variable", "condition")]
            ways += [way[::-1] for way in ways]
            return [mark.join(f"{{{role}}}" for role in way[:: 1 if first >= second else -1]) for way in ways]
    return []


def _parts_in_words(names: list[str], pattern: str) -> str:
    name, parts = next(iter(split_names(names, pattern).items()))
    return f"{quote(name)} as {' and '.join(f'the {role} {quote(text)}' for role, text in parts.items())}"
