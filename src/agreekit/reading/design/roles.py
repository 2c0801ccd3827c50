"""From the factors that were found in a table to its readings: one for each way to give them roles.

A reading goes ahead only if it is the one way left, because each role was stated, is named by a word that can mean
one thing, or is forced by the others. Values and other words only put the ways in order.
"""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from agreekit._util.text import count, listing, quote, show
from agreekit.messages.notices import Notice
from agreekit.reading.columns import Column
from agreekit.reading.design.keys import combined, is_crossed
from agreekit.reading.design.likeness import CellKeys, within
from agreekit.reading.design.reading import Reading, View, named
from agreekit.reading.shapes.design import Factor
from agreekit.reading.words import suggests, tokens

# A column with more values than this hardly names the questions or the conditions of a study.
MOST_QUESTIONS = 12
_MOST_READINGS = 8
# A column that is given this role tells nothing apart, and its rows are pooled.
IGNORE = "ignore"


@dataclass(frozen=True)
class Found:
    """A factor with the roles that it could have, each with its merit. With only one, the role is settled."""

    factor: Factor
    merits: Mapping[str, float]

    @classmethod
    def in_column(cls, view: View, column: Column, merits: Mapping[str, float]) -> "Found":
        return cls(Factor.of_column(column, view.table.origins, ""), merits)

    @classmethod
    def in_headers(cls, columns: Sequence[Column], merits: Mapping[str, float]) -> "Found":
        return cls(Factor.of_headers(None, [column.name for column in columns], ""), merits)


@dataclass(frozen=True)
class Structure:
    """The columns that hold ratings, and the factors in their `headers` and in the `keys` of the rows."""

    shape: str
    columns: Sequence[Column]
    headers: Sequence[Found]
    keys: Sequence[Found] = ()
    # For headers with several parts, a pattern with a number in the place of each role.
    template: str | None = None
    # Whether each row may be a subject of its own, and whether the raters may have no names.
    by_row: bool = False
    unnamed: bool = False
    # Options that go with any roles, and those of them that the user need not repeat.
    options: Mapping[str, Any] = field(default_factory=dict)
    implied: Mapping[str, Any] = field(default_factory=dict)
    aside: Mapping[str, str] = field(default_factory=dict)
    # The reason for each column that is left out and is not in `aside`.
    left_out: str = "holds no ratings"
    reasons: Mapping[str, str] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()
    merit: float = 0.0
    notices: tuple[Notice, ...] = ()
    objection: tuple[str, frozenset[str]] | None = None

    def allows(self, roles: Sequence[str]) -> bool:
        """`roles` has one for each factor of the headers, and then one for each key."""
        in_headers, in_keys = Counter(roles[: len(self.headers)]), Counter(roles[len(self.headers) :])
        every = in_headers + in_keys
        has_subject = every["subject"] or (self.by_row and in_keys.keys().isdisjoint(("rater", "session", "facet")))
        has_raters = every["rater"] or every["session"] or self.unnamed or (self.by_row and in_headers["subject"])
        is_single = max(every["rater"], every["session"], in_keys["variable"], *in_headers.values()) < 2
        return bool(has_subject and has_raters and is_single)


def readings_of(view: View, structure: Structure) -> list[Reading]:
    found = (*structure.headers, *structure.keys)
    every = list(product(*(one.merits for one in found)))
    # Roles that the user stated are tried even so, since the error then says what they lack.
    ways = every if len(every) == 1 and structure.shape == "wide" else list(filter(structure.allows, every))
    merits = {roles: sum(one.merits[role] for one, role in zip(found, roles, strict=True)) for roles in ways}
    choices = [list(dict.fromkeys(roles)) for roles in zip(*sorted(ways, key=lambda way: -merits[way]), strict=True)]
    unsettled = [one.factor.called for one, own in zip(found, choices, strict=False) if len(own) > 1]
    doubts = [f"the role of {' and of '.join(unsettled)} is open"] if unsettled else []
    best = max(merits.values(), default=0.0)
    return [
        replace(
            _reading(view, structure, roles),
            doubts=(*structure.doubts, *doubts),
            merit=structure.merit + merits[roles] - best,
            factors=tuple(
                replace(one.factor, role=role, settled=len(own) < 2, choices=tuple(own))
                for one, role, own in zip(found, roles, choices, strict=True)
            ),
            with_roles=partial(_with_roles, view, structure),
        )
        for roles in heapq.nlargest(_MOST_READINGS, ways, key=merits.__getitem__)
    ]


def _with_roles(view: View, structure: Structure, roles: Sequence[str]) -> Reading | None:
    return _reading(view, structure, roles) if structure.allows(roles) else None


def _reading(view: View, structure: Structure, roles: Sequence[str]) -> Reading:
    in_headers, columns = roles[: len(structure.headers)], structure.columns
    keys: dict[str, Any] = {}
    for one, role in zip(structure.keys, roles[len(in_headers) :], strict=True):
        keys.setdefault(role, []).append(one.factor.name)
    taken = [name for names in keys.values() for name in names]
    pooled, subject = keys.pop(IGNORE, []), view.table.select(keys.get("subject", ()))
    keys = {role: names[0] if len(names) == 1 else names for role, names in keys.items()}
    picked: dict[str, Any]
    whole: dict[str, Any]
    if structure.template is not None:
        picked = whole = {"pattern": structure.template.format(*(f"{{{role}}}" for role in in_headers))}
    else:
        option = {"rater": "raters", "subject": "subjects"}.get(in_headers[0], "rating")
        way: dict[str, Any] = {"raters_in_rows": True} if option == "subjects" else {}
        if in_headers[0] not in ("subject", "rater", "variable"):
            way = {"pattern": f"{{{in_headers[0]}}}"}
        whole = {**way, option: [column.name for column in columns]}
        # Finding what is set aside takes long among thousands of columns, and is needless if all are used.
        size = len(columns) + len(taken)
        is_all = option == "subjects" and (size >= len(view.free) or size >= len(view.rest))
        picked = way if is_all else {**way, **view.picking(option, columns, taken)}
    options = {**keys, **picked, **structure.options}
    if ignored := [*picked.get(IGNORE, ()), *structure.options.get(IGNORE, ()), *pooled]:
        options[IGNORE] = list(dict.fromkeys(ignored))
    settled = {**structure.implied, **keys, **whole, **structure.options, **_cluster_of(view, subject)}
    settled.pop(IGNORE, None)
    used = {
        *taken,
        *(column.name for column in columns),
        settled.get("cluster"),
        settled.get("frequency"),
        *structure.implied.get("subject", ()),
    } - set(pooled)
    aside = {
        column.name: structure.aside.get(column.name) or view.aside.get(column.name, structure.left_out)
        for column in view.free
        if column.name not in used
    }
    return view.reading(
        structure.shape,
        _description(view, structure, roles),
        options,
        settled,
        aside,
        reasons={**structure.reasons, **dict.fromkeys(structure.implied.get("subject", ()), "ids")},
        notices=structure.notices,
        objection=structure.objection,
    )


def may_be_clusters(view: View, column: Column, subjects: int) -> bool:
    """Whether it repeats, as a patient does for each lesion. A few large groups, such as sites, are only strata."""
    size = np.count_nonzero(column.uses)
    return bool(size < subjects <= size**2 and view.sheet.table.find(column.name).filled.all())


def _cluster_of(view: View, parts: Sequence[Column]) -> dict[str, str]:
    """The part of a subject's id that is its cluster."""
    if len(parts) < 2 or view.layout.cluster is not None:
        return {}
    subjects = len(np.unique(combined(parts)))
    found = [part for part in parts if may_be_clusters(view, part, subjects)]
    return {"cluster": max(found, key=lambda part: np.count_nonzero(part.uses)).name} if found else {}


def _description(view: View, structure: Structure, roles: Sequence[str]) -> str:
    headers, keys = (
        [(one.factor, role) for one, role in zip(own, roles[start:], strict=False)]
        for own, start in ((structure.headers, 0), (structure.keys, len(structure.headers)))
    )

    def levels(factor: Factor, role: str, most: int = 3) -> str:
        return f"{count(factor.levels, role)} ({listing(factor.first_levels, factor.levels, most=most)})"

    def having(role: str) -> str:
        return " and ".join(quote(factor.name) for factor, own in keys if own == role)

    said = {"subject"} if sum(role == "subject" for _, role in keys) < 2 else set()
    if len(headers) == 1 and headers[0][1] == "subject":
        raters = next((levels(*key) for key in keys if key[1] == "rater"), count(view.table.rows, "rater"))
        words, said = f"{raters} in the rows, and {levels(*headers[0])} in the columns", {"rater"}
    elif len(headers) == 1 and headers[0][1] == "variable":
        who = f"with raters in {having('rater')}," if having("rater") else "by raters who are not named, with"
        who = "by one rater, with" if not having("rater") and not structure.unnamed else who
        words, said = (
            f"a row per rating, {who} subjects in {having('subject')} and {levels(*headers[0])}",
            {"rater", "subject"},
        )
    else:
        in_order = sorted(headers, key=lambda header: (header[1] != "variable", header[1] != "rater"))
        words = " by ".join(levels(*header, most=3 + (len(headers) == 1)) for header in in_order)
        if "subject" not in said:
            words += f", with subjects in {having('subject')}"
        said = {"subject"}
    if (chosen := structure.options.get("raters", "*")) != "*":
        words += f", of whom only {named(map(show, chosen), 'rater')}"
    for factor, role in keys:
        if role not in said:
            words += (
                f", whichever {quote(factor.name)} a row has"
                if role == IGNORE
                else f", with each {quote(factor.name)} as a {role}"
            )
    return words


def keys_found(
    view: View,
    keys: Sequence[Column],
    ratings: Sequence[Column],
    rater: Column | None = None,
    has_subject: bool = False,
) -> list[Found]:
    """The columns that tell the rows apart, with the roles that are left for them."""
    stated = dict.fromkeys(view.group_columns, "condition") | view.stated_roles
    rest = [column for column in keys if column is not rater and column.name not in stated]
    subject = None if has_subject or "subject" in stated.values() else max(rest, key=claim_to_be_subject, default=None)
    found = []
    for column in keys:
        if column is rater or column.name in stated:
            merits = {stated.get(column.name, "rater"): 0.0}
        elif column is subject:
            most = max((len(one.labels) for one in rest if one is not column), default=0)
            is_plain = (
                most <= len(column.labels)
                if suggests(column.name, "id", "thing", "person")
                else most <= MOST_QUESTIONS < len(column.labels)
            )
            merits = {"subject": 0.0} if is_plain else role_merits(view, column, keys, ratings) | {"subject": 3.0}
        elif (role := _named_role(column, keys)) and role not in stated.values():
            merits = {role: 0.0}
        else:
            merits = role_merits(view, column, keys, ratings)
        found.append(Found.in_column(view, column, merits))
    return found


def claim_to_be_subject(column: Column) -> tuple[bool, int]:
    is_secondary = suggests(column.name, "session", "system", "rater") or (
        suggests(column.name, "variable", "occasion") and len(column.labels) <= 4 * MOST_QUESTIONS + 2
    )
    return not is_secondary, len(column.labels)


def _named_role(column: Column, keys: Sequence[Column]) -> str | None:
    role = next((role for role in ("session", "variable") if suggests(column.name, role)), None)
    if sum(suggests(one.name, role) for one in keys if role) != 1:
        return None
    # Questions are put to most subjects. A word for them may also number each subject's own items.
    others = combined([one for one in keys if one is not column] or keys)
    return (
        role
        if role == "session" or 2 * len(others) > np.count_nonzero(np.bincount(others)) * len(column.labels)
        else None
    )


def role_merits(view: View, column: Column, keys: Sequence[Column], ratings: Sequence[Column]) -> dict[str, float]:
    """How likely each role is for a column that tells apart one rater's ratings of one subject."""
    name, levels, is_text = column.name, len(column.labels), not column.is_numeric
    crossed = is_crossed(combined([one for one in keys if one is not column] or keys), column)
    is_few, stands_apart = levels <= MOST_QUESTIONS, name in view.table.origins or differs_by(column, ratings[:2])
    named_levels, is_thing = 0.4 * crossed + 0.5 * is_text * is_few, suggests(name, "id", "thing", "person")
    short = [text for text in map(show, column.labels[:MOST_QUESTIONS]) if len(tokens(text)) < 3]
    has_sessions = 2 * sum(suggests(text, "one session") for text in short) >= levels
    return {
        "variable": 2 * suggests(name, "variable")
        - suggests(name, "occasion")
        + (view.layout.absent_as is not None)
        + named_levels
        + 0.5 * stands_apart,
        "condition": 1.5 * suggests(name, "system", "covariate") + named_levels,
        "session": 2.5 * (suggests(name, "session", "occasion") or has_sessions)
        + (0.5 * (levels < 4) + 0.5 * (not is_text)) * is_few * (not is_thing),
        "subject": 0.6 + 0.3 * is_thing + (not is_few) + 0.6 * (not crossed),
        "facet": 0.1,
        **({} if view.layout.rater else {"rater": 3 * suggests(name, "rater") + suggests(name, "system") - 0.5}),
    }


def differs_by(column: Column, ratings: Sequence[Column]) -> bool:
    """Whether the ratings are spread so differently for each of its values that these may be different questions."""
    if not ratings or len(column.labels) > 4 * MOST_QUESTIONS:
        return False
    found = within(np.tile(column.codes, len(ratings)), CellKeys.of(*ratings))
    return found.value > 0.1 and found.exceeds(0, 3)
