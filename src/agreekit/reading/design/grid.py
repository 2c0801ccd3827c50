"""Headers that are built from parts, each of which is a factor: variables by raters, or raters by sessions."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, permutations, zip_longest

from agreekit._util.text import listing, quote
from agreekit.messages.errors import AgreementError
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import CONSTANT, DATES, holds_dates
from agreekit.reading.design.likeness import Agreement, CellKeys, among, blocks, mean_agreement, unlike
from agreekit.reading.design.misfits import by_name, derived
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import Found, Structure
from agreekit.reading.design.rows import with_rows
from agreekit.reading.design.series import series_in
from agreekit.reading.design.transposed import with_raters_in_rows
from agreekit.reading.patterns import Parts, fields_of, name_for_empty, split_headers
from agreekit.reading.shapes.design import Factor
from agreekit.reading.table import name_key
from agreekit.reading.words import family, is_made_up, suggests, tokens

# These only say how to cut: a variable's name may be long, and a rater's or a session's may be left out.
_TWO_PARTS = [*permutations(("variable", "rater")), ("rater", "session")]
_THREE_PARTS = [*permutations(("variable", "rater", "session")), ("variable", "rater", "variable")]
# A rater is part of a grid if this share of the variables has a column for them.
_PRESENT = 1 / 3
_FULL = 0.6
_COMPARED = 8
# Fewer names than this, numbered and on one scale, are as likely raters who each rated twice.
_SURELY_VARIABLES = 4


@dataclass(frozen=True)
class _Part:
    """One part of the headers. Each of its `lines` has the columns that differ in this part alone."""

    levels: list[str]
    lines: list[list[Column]]

    @cached_property
    def agreement(self) -> Agreement:
        return mean_agreement([among(line[:4]) for line in self.lines[:_COMPARED]])

    @cached_property
    def unlike(self) -> float:
        """The share of its columns that are on another scale than their neighbours."""
        pairs = [(line[0], other) for line in self.lines[: 2 * _COMPARED] for other in line[1 : 2 * _COMPARED]]
        return sum(unlike(*pair) for pair in pairs) / max(1, len(pairs))

    def is_called(self, *kinds: str) -> bool:
        levels = [level for level in self.levels if level]
        return 2 * sum(suggests(level, *kinds) for level in levels) > len(levels)

    @property
    def is_numbered(self) -> bool:
        return all(level.isdecimal() or len(level) < 2 for level in self.levels)

    @property
    def is_series(self) -> bool:
        return len({family(level) for level in self.levels}) == 1


@dataclass(frozen=True)
class _Grid:
    pattern: str
    cut: dict[str, Parts]
    columns: dict[str, Column]
    # The other columns that the pattern fits.
    outside: dict[str, Parts]
    # Columns of comments, of which each rater has one as for any variable.
    remarks: frozenset[str] = frozenset()

    @cached_property
    def parts(self) -> dict[str, _Part]:
        found = {}
        for field in dict.fromkeys(fields_of(self.pattern)):
            lines: dict[tuple[str, ...], list[Column]] = {}
            for name, own in self.cut.items():
                lines.setdefault(tuple(text for other, text in own.items() if other != field), []).append(
                    self.columns[name]
                )
            levels = list(dict.fromkeys(own[field] for own in self.cut.values()))
            found[field] = _Part(levels, [line for line in lines.values() if len(line) > 1])
        return found

    def strays(self, variable: str = "variable") -> dict[str, Parts]:
        """Columns of the grid's variables, which stand in this field, by someone who is not among its raters."""
        variables = self.parts[variable].levels if variable in self.parts else ()
        return {name: own for name, own in self.outside.items() if own.get(variable) in variables}

    @property
    def signature(self) -> frozenset[frozenset[str]]:
        groups: dict[tuple[str, str], set[str]] = {}
        for name, own in self.cut.items():
            for item in own.items():
                groups.setdefault(item, set()).add(name)
        return frozenset(map(frozenset, groups.values()))

    @property
    def is_full(self) -> bool:
        cells = 1
        for part in self.parts.values():
            cells *= len(part.levels) * (len(part.levels) > 1)
        distinct = len({tuple(own.values()) for own in self.cut.values()})
        # Often only some raters, or some variables, have a second session.
        may_be_ragged = len(self.parts) == 2 or any(part.is_called("one session") for part in self.parts.values())
        return distinct == len(self.cut) >= (_FULL if may_be_ragged else 0.85) * cells > 0


def grid_structures(view: View) -> list[Structure]:
    chosen = [*view.rest, *(one for one in view.free if view.aside.get(one.name) in (CONSTANT, "empty"))]
    names = {column.name for column in chosen} - view.expected_raters
    columns = {one.name: one for one in view.free if one.name in names and not _describes_rating(one)}
    if view.layout.pattern is not None:
        if view.layout.rating is not None:
            columns = {column.name: column for column in view.table.select(view.layout.rating)}
        if (stated := _grid(list(columns), columns, view.layout.pattern, is_stated=True)) is None:
            raise AgreementError(
                f"No two headers are built like {quote(view.layout.pattern)}. They are "
                f"{listing(view.table.names, most=12)}.",
                code="pattern-misfit",
            )
        return _structures(view, stated, [{field: 0.0} for field in stated.parts], (), 0.0)
    headers = [name for name in columns if not is_made_up(name)]
    varying = [words for words in zip_longest(*map(tokens, headers)) if len(set(words)) > 1]
    if len(headers) < 3 or len(varying) < 2:
        return []
    has_three = 6 <= sum(3 <= len(tokens(name)) <= 10 for name in headers) <= 600
    grids: dict[object, _Grid] = {}
    for fields in [*_TWO_PARTS, *(_THREE_PARTS if has_three else ())]:
        apart, joined = (_grid(headers, columns, mark.join(f"{{{one}}}" for one in fields)) for mark in ("_", ""))
        for grid in (apart, joined if not apart or (joined and len(joined.cut) > len(apart.cut)) else None):
            if grid is not None and grid.is_full:
                grids.setdefault(grid.signature, grid)
    found = [structure for grid in grids.values() for structure in _judged(view, grid, list(grids.values()))]
    return found or _ragged(view, headers, columns)


def _ragged(view: View, headers: list[str], columns: dict[str, Column]) -> list[Structure]:
    """As where coder1_tone and coder2_tone stand beside coder2_topic and coder3_topic."""
    named = [name for name in headers if suggests(name, "one rater")]
    for pattern in ("{rater}_{variable}", "{variable}_{rater}") if len(named) > 2 else ():
        grid = _Grid(pattern, split_headers(named, pattern), columns, {})
        who, what = grid.parts["rater"], grid.parts["variable"]
        is_grid = who.lines and len(what.levels) > 1 and (len(who.lines) > 1 or (what.lines and not what.unlike))
        if is_grid and who.is_called("one rater") and not (what.is_numbered or what.is_called("one session")):
            merits, doubts = [{field: 0.0} for field in grid.parts], ("each variable may have raters of its own",)
            return _structures(view, grid, merits, doubts, 3.0)
    return []


def repeats_among(view: View, raters: Sequence[Column]) -> list[Structure]:
    """The reading in which columns such as ann, ann_retest and bo are a few raters' sessions, if their names fit."""
    columns = {column.name: column for column in raters}
    if all(len(tokens(name)) < 2 for name in columns):
        return []
    grid = _Grid("{rater}_{session}", split_headers(list(columns), "{rater}_{session}"), columns, {})
    if len(grid.cut) < max(len(columns), 3) or all(suggests(name, "nothing but a rater") for name in columns):
        return []
    who, when = grid.parts.values()
    is_repeated = when.is_called("one session") or (who.lines and who.is_called("one rater") and not when.is_numbered)
    if len(who.levels) < 2 or who.unlike > 0.25 or not (when.lines and is_repeated):
        return []
    return _structures(view, grid, [{"rater": 0.0}, _merits(view, when, grid)], (), 3.0)


def _grid(names: Sequence[str], columns: dict[str, Column], pattern: str, is_stated: bool = False) -> _Grid | None:
    """The columns whose parts recur, without the variables that nobody rated."""
    every, fields = split_headers(names, pattern), list(dict.fromkeys(fields_of(pattern)))
    cut = {name: own for name, own in every.items() if not _is_no_rater(own.get("rater", ""))}
    rated = {own.get("variable") for name, own in cut.items() if columns[name].filled_count}
    cut = {name: own for name, own in cut.items() if own.get("variable") in rated}
    # A cut that the user did not state may yet have its first part taken for the variables.
    field = "variable" if "variable" in fields else None if is_stated else fields[0]
    remarks = _remarks(cut, columns, field) if field else frozenset()
    cut = {name: own for name, own in cut.items() if name not in remarks}
    if len(fields) == 2:
        cut = _likeliest_component(cut, fields, is_stated, _with_consensus(every))
    if is_stated and len(fields) == 2 and "rater" in fields and "variable" not in fields:
        # Some raters may have taken part in only one session, or under one condition.
        uses, other = Counter(own["rater"] for own in cut.values()), next(one for one in fields if one != "rater")
        levels = Counter(own[other] for own in cut.values())
        twice = [
            name for name, own in cut.items() if uses[own["rater"]] > 1 and (own["rater"] or levels[own[other]] > 1)
        ]
        seen = {cut[name][other] for name in twice}
        cut = {
            name: own
            for name, own in cut.items()
            if name in twice or (own[other] in seen and not unlike(columns[name], columns[twice[0]]))
        }
    elif len(fields) > 1:
        cut = _recurring(cut, fields, is_stated) or (_by_other_raters(cut) if is_stated else {})
    if len(cut) < (2 if is_stated else 4):
        return None
    return _Grid(pattern, cut, columns, {name: own for name, own in every.items() if name not in cut}, remarks)


def _remarks(cut: dict[str, Parts], columns: dict[str, Column], field: str) -> frozenset[str]:
    """The columns of variables that hold text, are not always filled in, and that no two raters ever gave alike."""
    lines: dict[str, list[Column]] = {}
    for name, own in cut.items():
        lines.setdefault(own[field], []).append(columns[name])
    texts = [
        line
        for line in lines.values()
        if len(line) > 1 and not any(one.has_numbers or one.filled.all() for one in line)
    ]
    return frozenset(
        column.name
        for line in (texts if len(lines) > 1 else ())
        if not any(
            ((a.keys == b.keys) & (a.keys != -1)).any() for a, b in combinations(map(CellKeys.of, line[:_COMPARED]), 2)
        )
        for column in line
    )


def _recurring(cut: dict[str, Parts], fields: list[str], is_stated: bool) -> dict[str, Parts]:
    times = Counter(item for own in cut.values() for item in own.items())
    most = {field: max((n for (other, _), n in times.items() if other == field), default=0) for field in fields}
    least = {field: min(2, most[field]) if is_stated and field != "variable" else 2 for field in fields}
    least["rater"] = max(least.get("rater", 0), int(_PRESENT * most.get("rater", 0)))
    kept = {name: own for name, own in cut.items() if all(times[item] >= least[item[0]] for item in own.items())}
    return kept if len(kept) == len(cut) else _recurring(kept, fields, is_stated)


def _by_other_raters(cut: dict[str, Parts]) -> dict[str, Parts]:
    """Where each variable has other raters, hardly a rater recurs, and only their names tell them."""
    named = {
        name: own for name, own in cut.items() if "variable" in own and suggests(own.get("rater", ""), "one rater")
    }
    uses = Counter(own["variable"] for own in named.values())
    rated = {variable for variable, times in uses.items() if times > 1}
    return {name: own for name, own in named.items() if own["variable"] in rated and len(rated) > 1}


def _with_consensus(cut: dict[str, Parts]) -> set[tuple[str, str]]:
    """The variables that have a column such as r1_final, with the consensus in the place of a rater."""
    agreed = (own for own in cut.values() if suggests(own.get("rater", ""), "summary", "reference"))
    return {("variable", own["variable"]) for own in agreed if "variable" in own}


def _likeliest_component(
    cut: dict[str, Parts], fields: list[str], is_stated: bool, agreed: set[tuple[str, str]]
) -> dict[str, Parts]:
    """Where unrelated columns form several grids, the one with named raters or a consensus, or else the largest."""
    uses = Counter(item for own in cut.values() for item in own.items())
    components: list[set[tuple[str, str]]] = []
    for own in cut.values():
        if all(uses[item] > 1 for item in own.items()) and all(own.values()):
            touching = [found for found in components if not found.isdisjoint(own.items())]
            components = [*(found for found in components if found not in touching), set(own.items()).union(*touching)]

    def claim(found: set[tuple[str, str]]) -> tuple[bool, bool, int]:
        return any(suggests(text, "one rater") for _, text in found), len(found & agreed) > 1, len(found)

    grids = [found for found in components if all(sum(field == name for name, _ in found) > 1 for field in fields)]
    if len(grids) < 2:
        return cut
    best = max(grids, key=claim)
    if is_stated and not any(claim(best)[:2]):
        return cut
    return {name: own for name, own in cut.items() if not best.isdisjoint(own.items())}


def _is_no_rater(name: str) -> bool:
    return bool(name) and suggests(name, "summary", "reference", "remark")


def _merits(view: View, part: _Part, grid: _Grid) -> dict[str, float]:
    """How likely each role is for a part. Only columns that differ in their variable need not share a scale."""
    alike = part.agreement.value - 2 * (part.unlike > 0.25)
    is_things = all(suggests(family(level) or level, "thing", "person") for level in part.levels)
    # The part that has a consensus among its levels names the raters, whatever the other part is called.
    has_consensus = len(_with_consensus(grid.strays())) > 1
    is_rater = part is grid.parts.get("rater") if has_consensus else part.is_called("one rater")
    return {
        "rater": 0.4 + 3 * (is_rater - any(map(_is_no_rater, part.levels))) + alike - 2 * part.is_called("one session"),
        "variable": 0.5
        + part.unlike
        - part.agreement.value
        - 0.7 * part.is_numbered
        + 3 * (part.is_called("variable") - is_rater),
        "session": 3 * part.is_called("one session") + 0.5 * part.is_series + alike - 0.4 - 0.2 * len(part.levels),
        "condition": alike - 1.2 + 1.5 * part.is_called("covariate"),
        "facet": alike - 1.5,
        "subject": 1.5 * is_things + 2 * (len(part.levels) > view.table.rows) - 1.5 - 2 * (part.unlike > 0.25),
    }


def _judged(view: View, grid: _Grid, other_cuts: list[_Grid]) -> list[Structure]:
    parts = list(grid.parts.values())
    has_kinds = any(
        all(suggests(level, "nothing but a rater") and level.isalpha() for level in one.levels) for one in parts
    )
    only_raters = all(one.is_numbered or one.is_called("one rater") for one in parts)
    if len(parts) == 2 and has_kinds and only_raters and all(suggests(one, "nothing but a rater") for one in grid.cut):
        # expert1, expert2, novice1 and novice2 are four raters.
        return []
    if all(re.fullmatch(r"[^\W\d]\d+", name) for name in grid.cut) and not any(
        one.agreement.exceeds(other.agreement, 1) for one, other in permutations(parts, 2)
    ):
        # So may a1, a2, b1 and b2 well be, and nothing here says otherwise.
        return []
    if len(parts) == 2 and any(map(_numbers_raters_and_others, parts)):
        return []
    merits, doubts = [_merits(view, part, grid) for part in parts], []
    if len(fields_of(grid.pattern)) > len(parts):
        # Only a variable's name stands on both sides of another part.
        merits[0] = {"variable": merits[0]["variable"]}
    roles = _plain_roles(view, grid)
    is_called = any(part.is_called("one rater") for part in parts)
    merit = 1.5 + 1.5 * is_called + bool(roles) + max(part.agreement.value for part in parts)
    merit += len(_with_consensus(grid.strays())) > 1
    if any(len(grid.cut) + len(_with_consensus(grid.strays())) < len(other.cut) for other in other_cuts):
        doubts.append("the headers can be cut into parts in more than one way")
        merit -= 1.5
    elif finer := [
        one for one in other_cuts if len(one.parts) > len(parts) and any(map(_looks_repeated, one.parts.values()))
    ]:
        doubts.append(f"the headers may have {len(finer[0].parts)} parts")
        merit -= 1.5
    inside = {*grid.cut, *grid.remarks}
    outside = [column for column in view.rest if column.name not in inside and not _describes_rating(column)]
    has_other_raters = any(one.names_raters and one.stem == family(one.columns[0].name) for one in series_in(outside))
    if not is_called and (2 * len(outside) >= len(grid.cut) or has_other_raters):
        doubts.append("it is not clear which columns hold the ratings")
    if any(map(_holds_sessions, parts)) and not doubts:
        doubts.append("the headers may have a further part, for sessions")
    found = _structures(view, grid, [{role: 0.0} for role in roles] or merits, tuple(doubts), merit)
    if not (found and (near := _left_beside(grid, other_columns(outside, found[0].columns)))):
        return found
    doubt = f"{listing(map(quote, near), most=4)} may belong to the grid, under a name that `rename` can correct"
    return [replace(one, doubts=(*one.doubts, doubt), options={**one.options, "ignore": near}) for one in found]


def _numbers_raters_and_others(part: _Part) -> bool:
    """As in rater1, rater2, lab1 and lab2, where the columns that are called raters are the only ones to agree."""
    called = [all(suggests(one.name, "nothing but a rater") for one in line) for line in part.lines]
    # Such columns may also hold the ids of raters who work in pairs, which rise together but are not equal.
    agreeing = (among(line, by_rank=not is_called) for line, is_called in zip(part.lines, called, strict=True))
    return part.is_numbered and any(called) and called == [one.is_clear for one in agreeing]


def _holds_sessions(part: _Part) -> bool:
    """Whether its levels are such as size, tone_test and tone_retest."""
    ends = (end for words in map(tokens, part.levels) for size in (1, 2) for end in (words[:size], words[-size:]))
    inner = {end for end in ends if suggests(" ".join(end), "one session")}
    return len(inner) > 1 and not inner >= set(map(tokens, filter(None, part.levels)))


def _left_beside(grid: _Grid, outside: list[Column]) -> list[str]:
    """The columns outside the grid that have one of its names in theirs, and a scale that another such column has."""
    levels = {(field, level) for field, part in grid.parts.items() for level in part.levels if level}
    # Any header may have a number in it, so a number counts only where the grid has it.
    names = {f" {' '.join(tokens(level))} " for _, level in levels if not level.isdecimal()}
    near = [
        one
        for one in outside
        if levels & grid.outside.get(one.name, {}).items()
        or any(name in f" {' '.join(tokens(one.name))} " for name in names)
    ]
    near = [one for one in near if not by_name(one) and one.filled_count]
    scales = [block[0] for block in blocks([grid.columns[name] for name in grid.cut])]
    paired = {one.name for block in blocks(near) if len(block) > 1 and among(block).is_clear for one in block}
    return [one.name for one in near if one.name in paired or not all(unlike(one, other) for other in scales)]


def _looks_repeated(part: _Part) -> bool:
    is_series = part.is_series and all(level[-1:].isdecimal() or not level for level in part.levels)
    is_named = not part.is_called("one rater") and (is_series or part.is_called("one session"))
    return is_named and not part.unlike and part.agreement.value > 0.2


def _plain_roles(view: View, grid: _Grid) -> list[str]:
    """The roles of a grid in which words, scales or numbering show the raters, and words show any sessions."""
    parts = list(grid.parts.values())
    sessions = [part for part in parts if part.is_called("one plain session")]
    rest = [part for part in parts if part not in sessions]
    if len(sessions) > 1 or len(rest) > 2 or any(part.unlike > 0.25 for part in sessions):
        return []
    found = []
    for rater, *others in permutations(rest):
        is_plain = rater.is_called("one rater") and not any(one.is_called("one rater") for one in others)
        is_plain |= bool(grid.remarks) and rater is grid.parts.get("rater") and "variable" in grid.parts
        if not is_plain and others and not any(suggests(level, "nothing but a rater") for level in others[0].levels):
            along, across = rater.agreement, others[0].agreement
            by_numbering = rater.is_numbered and len(others[0].levels) >= _SURELY_VARIABLES and along.exceeds(across, 1)
            is_plain = others[0].unlike >= rater.unlike + 0.2 or (by_numbering and across.value < along.value / 2)
            counts_things = any(suggests(level, "thing", "person") for level in others[0].levels) and rater.is_numbered
            is_plain &= not (across.exceeds(along, 2) or counts_things or len(rater.levels) > view.table.rows)
            is_plain &= not all(suggests(family(level) or "", "thing") for level in rater.levels)
        is_plain &= not any(map(_is_no_rater, rater.levels))
        is_repeat = rater.is_called("one session") and not rater.is_called("one rater")
        if (
            is_plain
            and rater.unlike <= 0.25
            and not is_repeat
            and not any(_may_be_no_variables(one, rater) for one in others)
        ):
            found.append(
                ["rater" if part is rater else "session" if part in sessions else "variable" for part in parts]
            )
    return found[0] if len(found) == 1 else []


def _may_be_no_variables(part: _Part, raters: _Part) -> bool:
    """Whether a part of the headers may name raters (c1, c2, final) or repeats (1, 2), and not variables."""
    rest = [level for level in part.levels if not _is_no_rater(level)]
    ends_in_consensus = 1 < len(rest) < len(part.levels) and len({family(level) for level in rest}) == 1
    return (
        ends_in_consensus
        or part.is_called("one session")
        # Different questions do not agree with each other as well as the raters do.
        or (not part.unlike and part.agreement.exceeds(0, 2) and not raters.agreement.exceeds(part.agreement, 3))
        or (_looks_repeated(part) and (part.is_numbered or part.agreement.value > 0.5))
    )


def _in_the_other_order(view: View, grid: _Grid) -> list[str]:
    """As tone_coder1 is beside coder1_type. One pattern cannot take both, and would leave these out."""
    if view.layout.pattern is not None or grid.parts.keys() != {"rater", "variable"}:
        return []
    others = {one.name: one for one in view.rest if one.name in grid.columns and one.name not in grid.cut}
    first, second = grid.parts
    found = _grid(list(others), others, f"{{{second}}}{{{first}}}", is_stated=True) if len(others) > 1 else None
    raters = set(map(name_key, grid.parts["rater"].levels))
    return list(found.cut) if found and {name_key(own["rater"]) for own in found.cut.values()} == raters else []


def _structures(
    view: View, grid: _Grid, merits: list[dict[str, float]], doubts: tuple[str, ...], merit: float
) -> list[Structure]:
    fields, headers = list(grid.parts), []
    for place, (part, own) in enumerate(zip(grid.parts.values(), merits, strict=True)):
        levels = [level or name_for_empty([one for one in part.levels if one]) for level in part.levels]
        headers.append(Found(Factor.of_headers(place if len(fields) > 1 else None, levels, ""), own))
    template = re.sub(r"\{(\w+)\}", lambda found: f"{{{fields.index(found[1])}}}", grid.pattern)
    place = max(range(len(fields)), key=lambda place: merits[place].get("rater", -9))
    # Unless the pattern was stated, its fields only say how to cut, and the merits say which part is which.
    who = fields[place] if "rater" in merits[place] else None
    what = max(fields, key=lambda field: (field != who, merits[fields.index(field)].get("variable", -9)))
    first = {own.get(what): grid.columns[name] for name, own in grid.cut.items()}
    strays = [
        name
        for name, own in (grid.strays(what) if view.layout.pattern is None else grid.strays()).items()
        if who is not None
        and (
            view.layout.raters is not None
            or not (_is_no_rater(own[who]) or name in grid.remarks or unlike(grid.columns[name], first[own[what]]))
        )
    ]
    columns = [grid.columns[name] for name in (*grid.cut, *strays)]
    aside = {one.name: why for one in view.rest if (why := _describes_rating(one))} | dict.fromkeys(
        grid.remarks, "comments"
    )
    if turned := _in_the_other_order(view, grid):
        doubts = (*doubts, f"{listing(map(quote, turned), most=4)} have the same raters, named in the other order")
    shape = " by ".join(f"{one.factor.levels} parts" for one in headers)
    whole = Structure(
        "grid",
        columns,
        headers,
        template=template,
        aside=aside,
        left_out="not rated by each rater",
        reasons={column.name: "its header is part of a grid" for column in columns},
        doubts=doubts,
        merit=merit,
        objection=(f"the headers form a grid of {shape}", frozenset(grid.cut)) if merit > 0.5 else None,
    )
    found = [whole]
    if who is not None and view.layout.raters is None:
        raters = grid.parts[fields[place]]
        unsure = _unsure_raters(grid, fields[place])
        examples = [next(name for name, own in grid.cut.items() if own[fields[place]] == rater) for rater in unsure]
        odd = examples if view.layout.pattern else [*examples, *strays]
        found = [
            replace(
                whole,
                doubts=(*doubts, *(f"{quote(name)} may be a rater, or a reference or a consensus" for name in odd)),
            )
        ]
        core = [
            name or name_for_empty([one for one in raters.levels if one])
            for name in raters.levels
            if name not in unsure
        ]
        if odd and len(core) > 1:
            only = [
                *headers[:place],
                replace(headers[place], merits={"rater": merits[place]["rater"]}),
                *headers[place + 1 :],
            ]
            shift = -0.05 if unsure == [""] else 0.05
            found.append(replace(found[0], headers=only, options={"raters": core}, merit=merit + shift))
        if odd and view.layout.pattern:
            found[0] = replace(found[0], options={"raters": "*"})
    return [one for structure in found for one in _with_rows(view, structure)]


def _with_rows(view: View, structure: Structure) -> list[Structure]:
    """The structure with subjects in the rows, and also with raters in the rows if the headers may name subjects."""

    def where(is_subject: bool, place: int) -> Structure:
        headers = [
            replace(
                one,
                merits={
                    role: merit
                    for role, merit in one.merits.items()
                    if (role == "subject") == (is_subject and at == place) and not (is_subject and role == "rater")
                },
            )
            for at, one in enumerate(structure.headers)
        ]
        return replace(structure, headers=headers)

    is_stated = view.layout.pattern is not None
    are_raters = is_stated or all(len(one.merits) == 1 for one in structure.headers)
    if is_stated and any("subject" in one.merits for one in structure.headers):
        is_transposed = view.layout.subject is None and not any("rater" in one.merits for one in structure.headers)
        return [with_raters_in_rows(view, structure) if is_transposed else with_rows(view, structure, True)]
    found = [with_rows(view, where(False, 0), are_raters)]
    for place, one in enumerate(structure.headers):
        if one.merits.get("subject", -9) >= 0:
            transposed = with_raters_in_rows(view, where(True, place))
            doubts = (*structure.doubts, "the headers may count subjects, and the rows be raters")
            found.append(replace(transposed, doubts=doubts, merit=structure.merit + one.merits["subject"] - 0.5))
    return found


def _unsure_raters(grid: _Grid, field: str) -> list[str]:
    """The raters who may be a reference or a consensus, as a bare edema may be beside edema1 and edema2."""
    part = grid.parts[field]
    others, bare = [name for name in part.levels if name], [name for name, own in grid.cut.items() if not own[field]]
    continued = all(map(str.isdecimal, others)) and ("1" not in others or f"{bare[:1] and bare[0]}.1" in grid.cut)
    unsure = [""] if bare and len(others) > 1 and not continued else []
    if len(unnumbered := [name for name in others if not name[-1].isdecimal()]) == 1 < len(others) - 1:
        unsure += unnumbered
    unsure += filter(_is_no_rater, others)
    lines = part.lines[:_COMPARED]
    worked_out = Counter(grid.cut[name][field] for line in lines for name in derived(line))
    return list(dict.fromkeys([*unsure, *(name for name, times in worked_out.items() if 3 * times >= len(lines))]))


def _describes_rating(column: Column) -> str | None:
    if column.labels.dtype == object and len(column.labels) and holds_dates(column):
        return DATES
    return "describes a rating" if suggests(column.name, "circumstance") else None
