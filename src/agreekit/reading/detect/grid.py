"""Readings in which the headers form a grid: variables by raters, or raters by sessions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, zip_longest

from agreekit.errors import AgreementError
from agreekit.reading.columns import Column
from agreekit.reading.detect.aside import DATES, holds_dates
from agreekit.reading.detect.likeness import unlike
from agreekit.reading.detect.misfits import derived
from agreekit.reading.detect.reading import Reading, View, named
from agreekit.reading.detect.rows import accounts_of_rows
from agreekit.reading.detect.series import series_in
from agreekit.reading.detect.turned import turned_grid
from agreekit.reading.detect.wide import constant_or_empty
from agreekit.reading.evidence import Agreement, among, mean_agreement
from agreekit.reading.shapes.headers import Parts, fields_of, name_for_empty, split_headers
from agreekit.reading.words import family, is_made_up, suggests, tokens
from agreekit.text import listing, quote

_TWO_PARTS = [*permutations(("variable", "rater")), *permutations(("rater", "session"))]
_THREE_PARTS = [*permutations(("variable", "rater", "session")), ("variable", "rater", "variable")]
# A rater is part of a grid if this share of the variables has a column for them.
_PRESENT = 1 / 3
_FULL = 0.6
_COMPARED = 8
# Fewer names than this, numbered and on one scale, are as likely raters who each rated twice.
_SURELY_VARIABLES = 4


@dataclass(frozen=True)
class _Grid:
    pattern: str
    parts: dict[str, Parts]
    columns: dict[str, Column]
    # Columns of the grid's variables by someone who is not among its raters.
    strays: dict[str, Parts]

    def values(self, field: str) -> list[str]:
        return list(dict.fromkeys(parts[field] for parts in self.parts.values() if field in parts))

    def lines(self, field: str) -> list[list[Column]]:
        """The groups of columns that differ in this field alone."""
        found: dict[tuple[str, ...], list[Column]] = {}
        for name, parts in self.parts.items():
            found.setdefault(tuple(text for other, text in parts.items() if other != field), []).append(
                self.columns[name]
            )
        return [line for line in found.values() if len(line) > 1]

    def agreement(self, field: str) -> Agreement:
        return mean_agreement([among(line[:4]) for line in self.lines(field)[:_COMPARED]])

    def unlike_share(self, field: str) -> float:
        pairs = [(line[0], other) for line in self.lines(field)[: 2 * _COMPARED] for other in line[1 : 2 * _COMPARED]]
        return sum(unlike(*pair) for pair in pairs) / max(1, len(pairs))

    def worded(self, field: str, kind: str) -> bool:
        values = [value for value in self.values(field) if value]
        return 2 * sum(suggests(value, kind) for value in values) > len(values)

    @cached_property
    def looks_repeated(self) -> bool:
        """Whether the sessions are named in a series, and a rater agrees with themselves much as with others."""
        sessions = self.values("session")
        if (
            not sessions
            or self.worded("session", "one rater")
            or self.unlike_share("session")
            or self.unlike_share("rater")
        ):
            return False
        stems = {family(name) for name in sessions}
        in_series = (
            len(stems) == 1
            and all(name[-1:].isdecimal() or not name for name in sessions)
            and (None not in stems or bool(self.values("variable")))
        ) or self.worded("session", "one session")
        return in_series and self.agreement("session").value > max(0.2, self.agreement("rater").value / 2)

    @cached_property
    def signature(self) -> frozenset[tuple[str, frozenset[str]]]:
        names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name, parts in self.parts.items():
            for field, value in parts.items():
                names[field, value].add(name)
        fields = set(fields_of(self.pattern))
        return frozenset((field, frozenset(names[field, value])) for field in fields for value in self.values(field))


def grid_readings(view: View) -> list[Reading]:
    columns = _candidates(view)
    worded = [name for name in columns if not is_made_up(name)]
    varying = [words for words in zip_longest(*map(tokens, worded)) if len(set(words)) > 1]
    if len(worded) < 4 or len(varying) < 2:
        return []
    layouts: list[tuple[str, ...]] = list(_TWO_PARTS)
    if 8 <= sum(3 <= len(tokens(name)) <= 10 for name in worded) <= 600:
        layouts += _THREE_PARTS
    grids: dict[object, _Grid] = {}
    for fields in layouts:
        separated, joined = (
            _grid(worded, columns, mark.join(f"{{{field}}}" for field in fields)) for mark in ("_", "")
        )
        for grid in (
            separated,
            joined if not separated or (joined and len(joined.parts) > len(separated.parts)) else None,
        ):
            if grid is not None and _is_full(grid):
                grids.setdefault(grid.signature, grid)
    return [reading for grid in grids.values() for reading in _judged(view, grid, list(grids.values()))]


def declared_grid(view: View) -> list[Reading]:
    assert view.layout.pattern is not None
    columns = _candidates(view)
    grid = _grid(list(columns), columns, view.layout.pattern, declared=True)
    if grid is None:
        raise AgreementError(
            f"No two headers are built like {quote(view.layout.pattern)}. They are "
            f"{listing(view.table.names, most=12)}."
        )
    if grid.values("subject"):
        return [turned_grid(view, [grid.columns[name] for name in grid.parts], grid.values("subject"))]
    return _readings(view, grid, {}, (), 0.0, True)


def _candidates(view: View) -> dict[str, Column]:
    chosen = {column.name for column in (*view.rest, *constant_or_empty(view))} - view.expected_raters
    return {column.name: column for column in view.free if column.name in chosen and not _describes_rating(column)}


def _grid(names: Sequence[str], columns: dict[str, Column], pattern: str, declared: bool = False) -> _Grid | None:
    """The columns whose parts recur, without the variables that nobody rated."""
    every = split_headers(names, pattern)
    fields = list(dict.fromkeys(fields_of(pattern)))
    parts = {name: own for name, own in every.items() if not _is_no_rater(own.get("rater", ""))}
    rated = {own.get("variable") for name, own in parts.items() if columns[name].filled_count}
    parts = {name: own for name, own in parts.items() if own.get("variable") in rated}
    if len(fields) == 2:
        parts = _likeliest_component(parts, fields, declared, _with_consensus(every))
    if declared and set(fields) == {"rater", "session"}:
        parts = _with_sessions(parts, columns)
        return _Grid(pattern, parts, columns, {}) if len(parts) > 1 else None
    if len(fields) == 1:
        return _Grid(pattern, parts, columns, {}) if len(parts) > 1 else None
    while True:
        uses = Counter(item for own in parts.values() for item in own.items())
        most = {
            field: max((times for (other, _), times in uses.items() if other == field), default=0) for field in fields
        }
        least = {field: min(2, most[field]) if declared and field != "variable" else 2 for field in fields}
        least["rater"] = max(least.get("rater", 0), int(_PRESENT * most.get("rater", 0)))
        kept = {
            name: own for name, own in parts.items() if all(uses[field, own[field]] >= least[field] for field in fields)
        }
        if len(kept) == len(parts):
            break
        parts = kept
    if not parts or (len(parts) < 4 and not declared):
        return None
    variables = {own.get("variable") for own in parts.values()}
    strays = {
        name: own
        for name, own in every.items()
        if name not in parts and "variable" in own and own["variable"] in variables
    }
    return _Grid(pattern, parts, columns, strays)


def _with_sessions(parts: dict[str, Parts], columns: dict[str, Column]) -> dict[str, Parts]:
    """The raters who rated twice, and on their scale those who took part in just one of their sessions."""
    uses = Counter(own["rater"] for own in parts.values())
    twice = [name for name, own in parts.items() if uses[own["rater"]] > 1]
    sessions = {parts[name]["session"] for name in twice}
    return {
        name: own
        for name, own in parts.items()
        if name in twice or (own["session"] in sessions and not unlike(columns[name], columns[twice[0]]))
    }


def _with_consensus(parts: dict[str, Parts]) -> set[tuple[str, str]]:
    """The variables that have a column such as r1_final, with the consensus in the place of a rater."""
    return {
        ("variable", own["variable"])
        for own in parts.values()
        if "variable" in own and suggests(own.get("rater", ""), "summary", "reference")
    }


def _likeliest_component(
    parts: dict[str, Parts], fields: list[str], declared: bool, agreed: set[tuple[str, str]]
) -> dict[str, Parts]:
    """Unrelated columns form grids of their own. This is the one with named raters or a consensus, or the largest."""
    uses = Counter(item for own in parts.values() for item in own.items())
    components: list[set[tuple[str, str]]] = []
    for own in parts.values():
        if all(uses[item] > 1 for item in own.items()) and all(own.values()):
            touching = [found for found in components if not found.isdisjoint(own.items())]
            components = [*(found for found in components if found not in touching), set(own.items()).union(*touching)]
    grids = [found for found in components if all(sum(field == name for name, _ in found) > 1 for field in fields)]
    best = max(
        grids,
        key=lambda found: (any(suggests(text, "one rater") for _, text in found), len(found & agreed) > 1, len(found)),
        default=None,
    )
    if best is None or len(grids) < 2:
        return parts
    if declared and len(best & agreed) < 2 and not any(suggests(text, "one rater") for _, text in best):
        return parts
    return {name: own for name, own in parts.items() if not best.isdisjoint(own.items())}


def _is_no_rater(name: str) -> bool:
    return bool(name) and suggests(name, "summary", "reference", "remark")


def _is_full(grid: _Grid) -> bool:
    cells, fields = 1, set(fields_of(grid.pattern))
    for field in fields:
        if (values := len(grid.values(field))) < 2:
            return False
        cells *= values
    distinct = len({tuple(parts.values()) for parts in grid.parts.values()})
    return distinct == len(grid.parts) >= (_FULL if len(fields) == 2 else 0.85) * cells


def _judged(view: View, grid: _Grid, rivals: list[_Grid]) -> list[Reading]:
    """Which part of the names is the rater must show in words, in the scales, or in the numbering."""
    fields = set(fields_of(grid.pattern))
    others = fields - {"rater"}
    raters, doubts, merit = grid.values("rater"), [], 0.0
    if (
        any(
            all(suggests(value, "nothing but a rater") and not value[-1:].isdecimal() for value in grid.values(field))
            for field in fields
        )
        and len(fields) == 2
        and all(suggests(name, "nothing but a rater") for name in grid.parts)
    ):
        return []
    by_words = grid.worded("rater", "one rater")
    has_consensus = len(_with_consensus(grid.strays)) > 1
    mixed = grid.unlike_share("rater") > 0.25 or ("session" in fields and grid.unlike_share("session") > 0.25)
    by_scales = "variable" in fields and not mixed and grid.unlike_share("variable") >= grid.unlike_share("rater") + 0.2
    along, across = grid.agreement("rater"), mean_agreement([grid.agreement(field) for field in others])
    are_codes = all(re.fullmatch(r"[^\W\d]\d+", name) for name in grid.parts)
    if are_codes and not (along.exceeds(across, 1) or across.exceeds(along, 1)):
        # a1, a2, b1 and b2 may well be four raters, and nothing here says otherwise.
        return []
    numbered = all(name.isdecimal() or len(name) < 2 for name in raters)
    by_numbering = (
        numbered
        and others == {"variable"}
        and len(grid.values("variable")) >= _SURELY_VARIABLES
        and along.exceeds(across, 1)
        and across.value < along.value / 2
    )
    if not (by_words or by_scales or by_numbering) or _end_in_consensus(grid.values("variable")):
        doubts.append(f"the headers have {len(fields)} parts, and it is not clear which names the rater")
    wrong_words = [
        field
        for field in fields
        for kind, own in (("one rater", "rater"), ("one session", "session"))
        if field != own and grid.worded(field, kind) and not (own in fields and grid.worded(own, kind))
    ]
    if (
        mixed
        or wrong_words
        or (not by_words and any(suggests(value, "nothing but a rater") for value in grid.values("variable")))
    ):
        doubts.append("the parts of the headers do not suit these roles")
        merit -= 2 * (mixed or not has_consensus)
    merit -= 2 * any(_end_in_consensus(grid.values(field)) for field in others)
    # Numbers name raters and sessions more often than they name variables.
    merit -= 0.7 * any(name.isdecimal() for name in grid.values("variable"))
    if "session" in fields:
        if not grid.worded("session", "one session"):
            doubts.append("the headers do not say that these are sessions")
        merit += (
            0.4
            if grid.looks_repeated
            else -0.2
            if grid.agreement("session").value > max(0.2, along.value / 2)
            else -1.2
        )
    elif repeated := next((other for other in rivals if other.looks_repeated), None):
        doubts.append(f"{listing(map(quote, repeated.values('session')), most=3)} may be sessions")
    if not by_words and across.exceeds(along, 2):
        doubts.append("the columns agree better the other way round")
    turned = []
    counts_things = any(suggests(name, "thing", "person") for name in grid.values("variable")) and numbered
    if not by_words and (
        counts_things or len(raters) > view.table.rows or all(suggests(family(name) or "", "thing") for name in raters)
    ):
        doubts.append("the headers seem to count subjects, not raters")
        merit -= 2
        if others == {"variable"} and not mixed:
            again = view.again(pattern=grid.pattern.replace("{rater}", "{subject}"))
            turned = [replace(reading.doubted(doubts[-1]), merit=1.5 + by_scales) for reading in again]
    if any(len(grid.parts) < len(other.parts) for other in rivals):
        doubts.append("the headers can be cut into parts in more than one way")
        merit -= 1
    merit += (
        1.5
        + 1.5 * by_words
        + by_scales
        + has_consensus
        + along.value
        + 0.5 * ("session" in fields and grid.worded("session", "one session"))
    )
    outside = [column for column in view.rest if column.name not in grid.parts and not _describes_rating(column)]
    if not by_words and (
        2 * len(outside) >= len(grid.parts)
        or any(one.worded and one.stem == family(one.columns[0].name) for one in series_in(outside))
    ):
        doubts.append("it is not clear which columns hold the ratings")
    unsure, strays = _unsure_raters(grid), _stray_raters(grid)
    examples = [next(name for name, parts in grid.parts.items() if parts["rater"] == rater) for rater in unsure]
    doubts += [f"{quote(name)} may be a rater, or a reference or a consensus" for name in (*examples, *strays)]
    found = _readings(view, grid, {"pattern": grid.pattern}, tuple(doubts), merit, by_words or by_scales)
    if (unsure or strays) and len(
        core := [name or name_for_empty([other for other in raters if other]) for name in raters if name not in unsure]
    ) > 1:
        merit += -0.05 if unsure == [""] and not _derived_raters(grid) else 0.05
        found += _readings(view, grid, {"pattern": grid.pattern, "raters": core}, tuple(doubts), merit, by_words)
    return found + turned


def _end_in_consensus(names: Sequence[str]) -> bool:
    """Whether they are like c1, c2 and final, which are raters and their consensus sooner than variables."""
    rest = [name for name in names if not _is_no_rater(name)]
    return 1 < len(rest) < len(names) and len({family(name) for name in rest}) == 1


def _unsure_raters(grid: _Grid) -> list[str]:
    """A bare edema is the first rater beside edema2 or edema.1, but may be a consensus beside edema1 and edema2."""
    raters = grid.values("rater")
    others = [name for name in raters if name]
    bare = [name for name, parts in grid.parts.items() if parts.get("rater") == ""]
    continued = all(name.isdecimal() for name in others) and (
        "1" not in others or f"{bare[:1] and bare[0]}.1" in grid.parts
    )
    unsure = [""] * bool(bare and len(others) > 1 and not continued)
    if len(unnumbered := [name for name in others if not name[-1].isdecimal()]) == 1 < len(others) - 1:
        unsure += unnumbered
    return list(dict.fromkeys([*unsure, *_derived_raters(grid)]))


def _derived_raters(grid: _Grid) -> list[str]:
    lines = grid.lines("rater")[:_COMPARED] if grid.values("rater") else []
    found = Counter(grid.parts[name]["rater"] for line in lines for name in derived(line))
    return [name for name, times in found.items() if 3 * times >= len(lines)]


def _stray_raters(grid: _Grid) -> list[str]:
    """Columns of the grid's variables, on their scale, by someone who rated few of the variables."""
    first = {parts.get("variable"): grid.columns[name] for name, parts in grid.parts.items()}
    return [
        name
        for name, own in grid.strays.items()
        if "rater" in own and not _is_no_rater(own["rater"]) and not unlike(grid.columns[name], first[own["variable"]])
    ]


def _readings(
    view: View, grid: _Grid, options: dict[str, object], doubts: tuple[str, ...], merit: float, trusted: bool
) -> list[Reading]:
    strays = _stray_raters(grid)
    if view.layout.raters is not None:
        strays = list(grid.strays)
    columns = [grid.columns[name] for name in (*grid.parts, *strays)]
    counted = {}
    for field in ("variable", "rater", "session", "subject"):
        if values := grid.values(field):
            empty = name_for_empty([value for value in values if value])
            shown = options.get("raters") if field == "rater" else None
            counted[field] = named(shown if isinstance(shown, list) else [value or empty for value in values], field, 3)
    rated = {column.name for column in columns}
    objection = (f"the headers form a grid of {' by '.join(counted.values())}", frozenset(grid.parts))
    found = []
    for rows in accounts_of_rows(view, columns, trusted):
        aside = {
            column.name: view.aside.get(column.name) or _describes_rating(column) or "not rated by each rater"
            for column in view.free
            if column.name not in rated and (column.name not in rows.columns or column.name in view.aside)
        }
        found.append(
            view.reading(
                "grid",
                " by ".join(counted.values()) + rows.description,
                {**options, **rows.options},
                {**options, **rows.roles},
                aside,
                reasons=dict.fromkeys(rated, "its header is part of a grid"),
                doubts=(*doubts, *rows.doubts),
                merit=merit + rows.merit,
                notices=rows.notices,
                objection=objection if merit > 0.5 else None,
            )
        )
    return found


def _describes_rating(column: Column) -> str | None:
    if column.labels.dtype == object and len(column.labels) and holds_dates(column):
        return DATES
    return "describes a rating" if suggests(column.name, "circumstance") else None
