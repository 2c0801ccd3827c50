"""The readings of a table with a row for each segment, span, box or token."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from agreekit._util.text import joined, quote
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note, warning
from agreekit.reading.cells.ids import together
from agreekit.reading.cells.positions import TAG, are_tags, positions_in
from agreekit.reading.columns import Column
from agreekit.reading.design.proposals import proposed
from agreekit.reading.design.reading import Reading, View, named
from agreekit.reading.layout import SEGMENTS
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.table import as_list, name_key
from agreekit.reading.words import suggests, tokens

_BOXES = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "left top right bottom", "x y width height", "left top width height")
_OF_OTHER_SHAPES = ("counts", "crosstab", "pattern", "raters_in_rows", "frequency", "feature")
_MOST_READINGS = 16
_ROLES_IN_WORDS = {"variable": "each {} as a variable", "session": "each {} as a session", "ignore": "{} pooled"}
_REASONS = dict.fromkeys(("start", "stop", "box"), "says where the mark is") | {"rating": "holds the marks' labels"}

Options = dict[str, Any]


class Answers(NamedTuple):
    """The ways to settle one thing, the likeliest first, and the `doubt` unless the first is certain."""

    ways: Sequence[Options]
    doubt: str | None = None


def with_segments(view: View, works: Callable[[list[Reading]], bool]) -> list[Reading]:
    """Every reading of the table. `works` says whether one of some readings goes ahead and can be built."""
    layout = view.layout
    if not layout.has_marks and {*_OF_OTHER_SHAPES} & {*layout.given()}:
        return proposed(view)
    picked = view.table.select(layout.rating or ()) or view.rater_columns or []
    if layout.segments == "tags" or not (layout.has_marks or layout.scale or layout.categories):
        words = [view.sheet.spelling.blanked(one) for one in picked or view.free if one.labels.dtype == object]
        if layout.segments or any(are_tags(one.labels) for one in words):
            return _of_tags(view, picked or list(filter(_holds_tags, words)))
    pairs = _edges(view)
    edges = [way for way in pairs if all(_holds_positions(view.table.find(name)) for name in _names(way))]
    if layout.has_marks:
        if not edges:
            remedy = Remedy("Name their columns with", start=..., stop=...)
            raise AgreementError("It is not clear where the segments start and stop.", remedy, code="bad-option")
        return _of_marks(view, edges)
    names = [name for way in pairs for name in _names(way)]
    if not names or any(one.name in names for one in picked):
        return proposed(view)
    found, called = _of_marks(view, edges), joined([quote(name) for name in names[:4]])
    doubt = f"{called} may or may not say where the marks are"
    is_long = found and not _raters(view, _rest(view, edges[0])).doubt
    rater = found[0].sheet.layout.rater if is_long else None
    # Without these columns, the table must still have a row for each rating, and the same raters.
    plain = [one for one in view.again(ignore=names) if rater in (None, one.sheet.layout.rater)]
    plain = [one for one in plain if not _has_repeats(one)]
    is_stated = layout.subject and layout.rater and layout.rating
    if rater is not None and _has_repeats(found[0]) and not (is_stated and works(plain)):
        return [one.doubted(doubt) for one in (*found[:3], *plain[:1])] if works(plain) else found
    # The names of a box's sides may well be two raters' measurements, as x1, y1, x2 and y2 are.
    ends = [name for way in pairs if "box" not in way for name in _names(way)]
    others = [one for one in proposed(view) if not _has_as_raters(one, ends)]
    if any(not one.doubts for one in others):
        return [_by_row(one, called, edges[0]) for one in others] if edges else others
    marks = [one.doubted(doubt) for one in (*found[:2], *plain[:1])]
    return [*marks, *others] if ends else [*others, *marks]


def _names(options: Options) -> list[Any]:
    """The columns that the options name."""
    return [name for role, value in options.items() if role != "segments" for name in as_list(value)]


def _holds_tags(column: Column) -> bool:
    """Also for a rater who marked nothing or mistyped a tag, and who must not be left out for it."""
    return bool(
        2 * column.uses @ [bool(TAG.fullmatch(str(one).strip())) for one in column.labels] > column.filled_count
    )


def _holds_positions(column: Column) -> bool:
    return bool(2 * np.isfinite(positions_in(column)).sum() > column.filled_count)


def _has_repeats(reading: Reading) -> bool:
    keys = reading.sheet.table.select(reading.sheet.layout.role_columns())
    return bool(keys) and together(keys).uses.max(initial=0) > 1


def _by_row(reading: Reading, called: str, edges: Options) -> Reading:
    """A reading in which a row is a whole rating, with a notice where it might have been a mark."""
    if reading.shape not in ("wide", "long"):
        return reading
    placed = placed_columns(reading.sheet.table, reading.sheet.layout)
    if reading.shape == "wide":
        # A rater who draws other edges has other rows, which then go uncompared.
        say = note if all(one.column.filled.all() for one in placed) else warning
        sentence = f"Each row is one subject, whatever {called} say, and is compared only if two raters rated it."
    elif any(one.column.name in _names(edges) for one in placed):
        say, sentence = note, f"Each rater has one row for a subject, so {called} were read as ratings of their own."
    else:
        return reading
    notice = say("rows-as-ratings", sentence, Remedy("To compare what the raters marked, add", **edges))
    return replace(reading, notices=(*reading.notices, notice))


def _has_as_raters(reading: Reading, names: Sequence[str]) -> bool:
    if reading.shape in ("counts", "crosstab"):
        return False
    placed = placed_columns(reading.sheet.table, reading.sheet.layout)
    return any(one.rater is not None and one.column.name in names for one in placed)


def _edges(view: View) -> list[Options]:
    """The sets of columns that may say where a mark is."""
    layout = view.layout
    if layout.box or layout.start is not None or layout.stop is not None:
        return [{}]

    starts, stops = ([one for one in view.free if suggests(one.name, kind)] for kind in ("start", "stop"))
    found: list[Options] = [
        {"start": start.name, "stop": stop.name}
        for start, stop in product(starts, stops)
        if sum(one != other for one, other in zip(tokens(start.name), tokens(stop.name), strict=False)) == 1
    ]
    columns = {name_key(one.name): one for one in view.free}
    for box in map(str.split, _BOXES):
        if all(side in columns for side in box) and not layout.segments:
            found.append({"box": [columns[side].name for side in box]})
    return found


def _one_of(role: str, certain: Sequence[Column], possible: Sequence[Column]) -> Answers:
    doubt = None if len(certain) == 1 else f"it is not plain which column has the {role}s"
    return Answers([{role: one.name} for one in ([*certain] or possible)], doubt)


def _raters(view: View, rest: list[Column]) -> Answers:
    if view.layout.rater is not None:
        return Answers([{}])
    called = [one for one in rest if suggests(one.name, "rater")]
    files = [one for one in rest if one.name in view.table.origins]
    return _one_of("rater", called or files, sorted(rest, key=lambda one: len(one.labels)))


def _is_shared(view: View, column: Column, rater: Any) -> bool:
    """Whether two raters have the same value, as they must for what they both rated."""
    if rater is None:
        return True
    ids = view.as_ids(column)
    pairs = together([ids, view.as_ids(view.table.find(rater))])
    return bool(np.count_nonzero(pairs.uses) > np.count_nonzero(ids.uses))


def _subjects(view: View, rest: list[Column], rater: Any) -> Answers:
    if view.layout.subject is not None:
        return Answers([{}])
    possible = [one for one in rest if _is_shared(view, one, rater)]
    called = [one for one in possible if suggests(one.name, "id", "thing", "marked") or one.name in view.table.origins]
    if len(called) > 1 and len(together(called).labels) == min(len(one.labels) for one in called):
        # They are other names for the same things.
        called = called[:1]
    answers = _one_of("subject", called, possible)
    if len(called) > 1:
        return answers._replace(ways=[*answers.ways, {"subject": [one.name for one in called]}])
    # The table is about one subject if no other column tells a rater's rows apart.
    keys = [] if rater is None else [view.table.find(rater)]
    apart = [one.name for one in rest if _tells_apart(one, keys)]
    if called or apart:
        return answers if called else answers._replace(ways=[*answers.ways, {"ignore": apart}])
    return Answers([{}])


def _tells_apart(column: Column, keys: list[Column]) -> bool:
    return len(together([*keys, column]).labels) > (len(together(keys).labels) if keys else 1)


def _rest(view: View, options: Options) -> list[Column]:
    """The columns that tell rows apart and have no role yet."""
    taken = set(_names(options))
    taken |= {one.name for one in view.table.select(view.layout.rating or ()) or view.rater_columns or ()}
    return [
        one
        for one in view.free
        if one.name not in taken
        and len(one.labels) > 1
        and not suggests(one.name, "circumstance", "start", "stop", "length")
    ]


def _labels(view: View, options: Options) -> Answers:
    if view.layout.rating is not None or view.rater_columns:
        return Answers([{}])
    taken = _names(options)
    free = [one for one in view.free if one.name not in taken and one.filled_count]
    words = [one for one in free if not one.is_numeric and not suggests(one.name, "id", "thing", "marked", "rater")]
    return _one_of("rating", [one for one in free if suggests(one.name, "code")], words)


def _positions(view: View, options: Options) -> Answers:
    layout, table = view.layout, view.sheet.table
    if layout.segments or layout.box or "box" in options:
        return Answers([{}])
    names = [options.get(edge, getattr(layout, edge)) for edge in ("start", "stop")]
    if None in names:
        raise AgreementError("`start` and `stop` take one column each, and go together.", code="bad-option")
    columns = list(map(table.find, names))
    start, stop = map(positions_in, columns)
    if (np.append(start, stop) % 1 > 0).any() or not columns[0].is_numeric or suggests(columns[0].name, "time"):
        return Answers([{"segments": "times"}])
    subject = table.select(as_list(options.get("subject", layout.subject or ())))
    is_text = any(suggests(one.name, "text") for one in subject) and suggests(columns[0].name, "text start")
    has_length = layout.length is not None
    if (start == stop).any():
        kinds = ["units", "tokens", "times"]
    elif is_text and not has_length:
        return Answers([{"segments": "offsets"}])
    else:
        kinds = ["times", "units", "offsets", "tokens"]
    doubt = f"it is not plain what {quote(columns[0].name)} counts, or whether {quote(columns[1].name)} is included"
    return Answers([{"segments": kind} for kind in kinds if not has_length or kind in ("times", "units")], doubt)


def _length(view: View, options: Options) -> Answers:
    layout = view.layout
    if layout.length is not None or options.get("segments", layout.segments) not in ("times", "units"):
        return Answers([{}])
    start, stop = (positions_in(view.table.find(options.get(one, getattr(layout, one)))) for one in ("start", "stop"))
    # A column of this name may also hold each segment's own length, with or without its last unit.
    called = [one for one in view.free if suggests(one.name, "length") and np.isfinite(positions_in(one)).any()]
    found = [one for one in called if not (np.abs(positions_in(one) - stop + start) <= 1)[np.isfinite(stop)].all()]
    return _one_of("length", found, ()) if found else Answers([{}])


def _further(view: View, options: Options) -> Answers:
    """A column such as the animal or the tier may keep a rater's marks apart, and is not pooled unasked."""
    kinds = ("person", "session", "occasion", "variable", "layer")
    subject = as_list(options.get("subject", view.layout.subject or ()))
    rater = options.get("rater", view.layout.rater)
    keys = view.table.select([*subject, *([] if rater is None else [rater])])
    for one in _rest(view, options):
        if suggests(one.name, *kinds) and _tells_apart(one, keys):
            roles = ["session", "variable"] if suggests(one.name, "session", "occasion") else ["variable"]
            ways: list[Options] = [{role: one.name} for role in roles if getattr(view.layout, role) is None]
            ways += [{"subject": [*subject, one.name]}, {"ignore": [one.name]}]
            return Answers(ways, f"{quote(one.name)} may keep a rater's marks apart")
    return Answers([{}])


def _of_marks(view: View, edges: list[Options]) -> list[Reading]:
    steps: list[Callable[[Options], Answers]] = [
        lambda _: Answers(edges, "several columns may say where the marks are" if len(edges) > 1 else None),
        lambda options: _labels(view, options),
        lambda options: Answers([{}]) if view.rater_columns else _raters(view, _rest(view, options)),
        lambda options: _subjects(view, _rest(view, options), options.get("rater", view.layout.rater)),
        lambda options: _positions(view, options),
        lambda options: _length(view, options),
        lambda options: _further(view, options),
    ]
    return list(islice(_readings(view, steps, {}, ()), _MOST_READINGS))


def _of_tags(view: View, tags: list[Column]) -> list[Reading]:
    layout, names = view.layout, [one.name for one in tags]
    if not tags:
        raise AgreementError("No column holds only tags such as O, B-PER and I-PER.", code="bad-option")
    is_long = len(tags) == 1 or layout.rater is not None or layout.rating is not None or bool(view.table.origins)

    columns = Answers([{"segments": "tags", "rating" if is_long else "raters": names}])
    people = [name for name in names if not suggests(name, "reference", "summary")]
    if not (is_long or layout.raters) and people != names:
        doubt = "a reference or a consensus may or may not count as a rater"
        columns = Answers([{"segments": "tags", "raters": own} for own in (people, names) if own], doubt)

    def texts(options: Options) -> list[Column]:
        # A text's tokens stand one below the other, so its id repeats, unlike the token itself.
        return [one for one in _rest(view, options) if 2 * np.count_nonzero(np.diff(one.codes) == 0) >= len(one.labels)]

    steps: list[Callable[[Options], Answers]] = [
        lambda _: columns,
        lambda options: _raters(view, _rest(view, options)) if is_long else Answers([{}]),
        lambda options: _subjects(view, texts(options), options.get("rater", layout.rater)),
    ]
    found = list(islice(_readings(view, steps, {}, ()), _MOST_READINGS))
    if layout.segments is not None:
        return found
    # An id that was named for the tokens, or none at all, does not say where one text ends.
    subject = found[0].sheet.layout.subject if found else None
    if subject and _has_repeats(found[0]):
        return found
    doubt = "the ratings are BIO tags, which are compared as spans, and no column plainly says where each text ends"
    found = [one for one in found if not one.sheet.layout.subject or _has_repeats(one)]
    if sparse := [one.name for one in _rest(view, columns.ways[-1]) if one.filled[0] and not one.filled.all()]:
        found = [*([] if layout.fill_down else view.again(fill_down=sparse[0])[:1]), *found]
    by_token = [replace(one, description=f"{one.description}, token by token") for one in view.again(scale="nominal")]
    return [one.doubted(doubt) for one in (*found[:3], *by_token)]


def _readings(
    view: View, steps: Sequence[Callable[[Options], Answers]], options: Options, doubts: tuple[str, ...]
) -> Iterator[Reading]:
    if steps:
        ways, doubt = steps[0](options)
        for way in ways:
            yield from _readings(view, steps[1:], options | way, (*doubts, doubt) if doubt else doubts)
        return
    layout = view.layout.adding(**options)
    used = {one.name for one in view.table.select(layout.rating or layout.raters or ())}
    used |= set(_names(options))
    aside = {one.name: "not needed to place the marks" for one in view.free if one.name not in used}
    aside |= dict.fromkeys(options.get("ignore", ()), "pooled")
    roles = {role: value for role, value in options.items() if role != "ignore"}
    subject = [quote(one.name) for one in view.table.select(layout.subject or ())]
    parts = [
        "boxes" if layout.box else SEGMENTS[str(layout.segments)],
        *([f"from {quote(layout.start)} to {quote(layout.stop)}"] if layout.start is not None else []),
        f"for each {joined(subject)}" if subject else "for one subject",
    ]
    rated = [one.name for one in view.table.select(layout.rating or layout.raters or ())]
    who = named(rated, "rater") if layout.rater is None else f"the raters in {quote(layout.rater)}"
    more = [] if layout.rater is None else [f"the labels in {joined([quote(name) for name in rated])}"]
    more += [f"the length in {quote(options['length'])}"] if "length" in options else []
    more += [text.format(quote(as_list(options[role])[0])) for role, text in _ROLES_IN_WORDS.items() if role in options]
    description = f"{' '.join(parts)}, with {joined([who, *more])}"
    reasons = {name: why for role, why in _REASONS.items() for name in as_list(options.get(role, []))}
    yield view.reading("segments", description, options, roles, aside, doubts=doubts, merit=3.0, reasons=reasons)
