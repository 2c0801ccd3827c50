"""Readings with a row per rating. Files per rater are such a table too, once they are stacked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from agreekit.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.ids import together
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.detect.keys import MOST_REPEATS, KeySet, candidates, combined, determines, key_set, key_sets
from agreekit.reading.detect.likeness import blocks, unlike
from agreekit.reading.detect.rated import Rated, rated_columns
from agreekit.reading.detect.reading import Reading, View, further_roles_in_words, named
from agreekit.reading.detect.rows import differs_by, second_key_options, second_key_role
from agreekit.reading.detect.series import series_in
from agreekit.reading.evidence import Agreement, Cells, agreement, among, mean_agreement, within
from agreekit.reading.table import as_list
from agreekit.reading.words import is_made_up, suggests
from agreekit.text import count, listing, quote

_MOST_JUDGED = 12
# Among more columns than this, keys that may be an accident are not worth offering.
_FEW_COLUMNS = 4
_FEW_LABELS = 30
_AGREEING = 0.3
# Raters that have no name to show it differ this little from each other, compared with subjects.
_RATER_SHARE = 0.5


@dataclass(frozen=True)
class _Roles:
    """`second` tells apart one rater's rows on one subject."""

    view: View
    keys: KeySet
    subject: Column
    rater: Column
    second: tuple[Column, ...]
    tried: int

    @cached_property
    def rated(self) -> Rated:
        return rated_columns(self.view, self.keys.columns, combined([self.subject, *self.second]), self.rater)

    @cached_property
    def worded(self) -> bool:
        """Whether it is known by more than structure that this column names the raters."""
        return (
            self.view.layout.rater is not None
            or self.rater.name == self.view.table.origin
            or suggests(self.rater.name, "rater")
        )

    def agreement(self, *groups: Column) -> Agreement:
        return mean_agreement([within(combined(groups), Cells.of(column)) for column in self.rated.columns[:3]])

    @cached_property
    def by_subject(self) -> Agreement:
        return self.agreement(self.subject, *self.second)

    @cached_property
    def has_a_rater_for_a_key(self) -> bool:
        """Ids seldom agree with ratings, but subjects may be numbered from the worst to the best."""
        signs = (self.worded, self.keys.is_crossed, self.keys.is_evident(self.tried))
        if not self.keys.repeats and sum(signs) > 1:
            return False
        declared = set(map(str, self.view.layout.key_columns()))
        keys = [
            key
            for key in self.keys.columns
            if key.name not in declared and len(key.labels) <= _FEW_LABELS and not suggests(key.name, "id")
        ]
        pairs = (
            agreement(Cells.of(key), Cells.of(column))
            for key in keys
            for column in self.rated.columns[:4]
            if not unlike(key, column)
        )
        return any(found.value > _AGREEING and found.exceeds(0, 2.5) for found in pairs)

    @cached_property
    def supported(self) -> bool:
        """Whether the keys are more than an accident."""
        if self.keys.is_evident(self.tried) or self.view.layout.rater is not None:
            return True
        if self.rater.name == self.view.table.origin:
            return (
                self.keys.is_unique
                or self.view.layout.subject is not None
                or suggests(self.subject.name, "id", "thing", "person")
            )
        if not (self.keys.is_crossed or self.worded):
            return False
        apart = [all(unlike(key, column) for column in self.rated.columns[:4]) for key in (self.subject, self.rater)]
        names_subjects = suggests(self.subject.name, "id", "thing", "person")
        if self.keys.is_crossed:
            return any(apart) or self.worded or self.keys.chance * self.tried < 0.05
        return (any(apart) or suggests(self.subject.name, "id")) and (self.keys.is_unique or names_subjects)


def long_readings(view: View) -> list[Reading]:
    layout = view.layout
    if (
        layout.subject is not None
        and layout.rater is not None
        and layout.rating is not None
        and (layout.duplicates != "error" or len(view.table.select(layout.rating)) == len(view.free))
    ):
        return [view.reading("long", "a row per rating", {}, {}, {})]
    if len(view.table.columns) + (view.table.index is not None) < 3:
        # There is no room for a subject, a rater and a rating.
        return []
    # Finding the ratings under each assignment is slow among thousands of columns, so the hopeless ones go first.
    every = [roles for roles in _assignments(view) if roles.worded or len(view.free) <= _FEW_COLUMNS or roles.supported]
    every = [roles for roles in every if roles.rated.columns and not roles.has_a_rater_for_a_key]
    supported = [roles for roles in every if roles.supported]
    every = (
        supported
        or [
            roles
            for roles in every
            if roles.worded
            or (
                not roles.second
                and not roles.keys.repeats
                and len(view.free) <= _FEW_COLUMNS
                and "ids" not in view.aside.values()
            )
        ][:3]
    )
    if any(roles.worded for roles in supported):
        every = [roles for roles in every if roles.worded]
    every = _without_dominated(every)[:_MOST_JUDGED]
    return [reading for roles in every for reading in _readings(roles, every)]


def _assignments(view: View) -> list[_Roles]:
    table, layout, spelling = view.table, view.layout, view.sheet.spelling

    def ids(column: Column) -> Column:
        return spelling.ids(column, "", [])

    subject = None if layout.subject is None else together([ids(column) for column in table.select(layout.subject)])
    rater = None if layout.rater is None else ids(table.find(layout.rater))
    taken = {column.name for column in table.select(layout.rating or ())}
    taken |= {column.name for series in series_in(view.rest) if series.worded for column in series.columns}
    free = [table.find(column.name) for column in view.free if column.name not in taken]
    free += [table.index] if table.index is not None and not layout.subject and not layout.rater else []
    if table.origin is not None and table.named:
        # A nameless column under a header is a program's row numbers, and joining on those is joining by position.
        free = [column for column in free if not is_made_up(column.name)]
    pool = candidates([ids(column) for column in free if not column.is_distinct], table.origin)
    known = [ids(table.find(name)) for name in (layout.variable, layout.session, layout.feature) if name is not None]
    if known and subject is not None:
        subject = replace(together([subject, *known]), name=subject.name)
    elif known:
        pool = [
            column if suggests(column.name, "rater") else replace(together([column, *known]), name=column.name)
            for column in pool
        ]
    if subject is None and rater is not None and layout.rating is not None and len(free) == 1:
        pool = [ids(free[0])]
    fixed = [column for column in (subject, rater) if column is not None]
    sets = key_sets(pool, fixed)
    raters = (
        [rater]
        if rater is not None
        else [column for column in pool if column.name == table.origin or suggests(column.name, "rater")]
    )
    for known_rater in raters[:2]:
        sets += _sets_around(known_rater, subject, other_columns(pool, [known_rater]), sets)
    tried = max(1, comb(len(pool), max(0, 2 - len(fixed))))
    found = []
    for keys in sorted(sets, key=lambda keys: (len(keys.columns), keys.repeats, keys.chance))[: 4 * _MOST_JUDGED]:
        for who in [rater] if rater is not None else other_columns(keys.columns, [subject]):
            rest = sorted(
                other_columns(keys.columns, [who]),
                key=lambda column: _claim_to_be_subject(column, subject),
                reverse=True,
            )
            if rest[1:] and keys.repeats > MOST_REPEATS * key_set([rest[0], who]).repeats:
                # The further keys leave most of the repeats unexplained.
                continue
            found.append(
                _Roles(view, keys, rest[0], who, tuple(rest[1:]), tried * len(pool) ** max(0, len(keys.columns) - 2))
            )
    return found


def _claim_to_be_subject(column: Column, declared: Column | None) -> tuple[bool, bool, int]:
    is_secondary = suggests(column.name, "session", "system") or (
        suggests(column.name, "variable") and len(column.labels) < 50
    )
    return column is declared, not is_secondary, len(column.labels)


def _sets_around(rater: Column, subject: Column | None, pool: list[Column], found: list[KeySet]) -> list[KeySet]:
    """Where the raters are known, keys that repeat a lot, or that need several more columns, are worth a look too."""
    if any(not keys.repeats and any(column is rater for column in keys.columns) for keys in found):
        return []
    named_subjects = [column for column in pool if suggests(column.name, "id", "thing", "person")]
    first = subject or max(named_subjects or pool, key=lambda column: len(column.labels), default=None)
    if first is None:
        return []
    sets = [key_set([first, rater])]
    pool = [
        column
        for column in other_columns(pool, [first])
        if not suggests(column.name, "rating", "circumstance", "remark")
    ]
    # Each of these two explains only some of the repeats, so adding one column at a time would miss them.
    if (both := _question_and_session(pool)) and (keys := key_set([first, rater, *both.values()])).is_unique:
        sets.append(keys)
    while pool and sets[-1].repeats and len(sets[-1].columns) < 5:
        best = min(
            (key_set([*sets[-1].columns, column]) for column in pool), key=lambda keys: (keys.chance, keys.repeats)
        )
        if best.chance > 0.01:
            break
        sets.append(best)
        pool = other_columns(pool, best.columns)
    seen = [set(map(id, keys.columns)) for keys in found]
    return [
        keys
        for keys in {id(keys): keys for keys in (sets[0], sets[-1])}.values()
        if set(map(id, keys.columns)) not in seen
    ]


def _question_and_session(columns: Sequence[Column]) -> dict[str, Column]:
    """The columns that are called so, by role, if there are both."""
    found = {role: column for column in columns for role in ("variable", "session") if suggests(column.name, role)}
    return found if len(found) == 2 else {}


def _without_dominated(every: list[_Roles]) -> list[_Roles]:
    """For one rater column, keys give way to those that have the better name or explain the repeats."""

    def claim(roles: _Roles) -> tuple[Any, ...]:
        name = roles.subject.name
        explained = (
            not roles.second
            or roles.keys.is_evident()
            or roles.keys.is_crossed
            or all(suggests(column.name, "session", "variable") for column in roles.second)
        )
        return (
            explained,
            roles.keys.is_unique,
            roles.keys.is_crossed and bool(roles.second),
            any(suggests(column.name, "session", "variable") for column in roles.second),
            not suggests(name, "rating", "circumstance", "covariate")
            and not any(suggests(column.name, "rating") for column in roles.second),
            roles.keys.repeats < 0.02 * roles.keys.rows,
            -len(roles.second),
            suggests(name, "id", "thing", "person"),
            -roles.keys.repeats,
            not roles.subject.is_numeric,
            roles.by_subject.value,
        )

    kept = []
    for name in dict.fromkeys(roles.rater.name for roles in every):
        best, *others = sorted((roles for roles in every if roles.rater.name == name), key=claim, reverse=True)
        kept += [best, *(roles for roles in others[:4] if _is_rival(roles, best))]
    return kept


def _is_rival(roles: _Roles, best: _Roles) -> bool:
    """Whether another column pairs the raters' rows differently, and has as good a claim to be the subject."""
    if (
        len(roles.second) != len(best.second)
        or not roles.keys.is_unique
        or roles.keys.repeats > best.keys.repeats + 0.02 * best.keys.rows
    ):
        return False
    own, other = (together([one.subject, *one.second]) for one in (roles, best))
    if determines(own.codes.astype(np.int64), other, 0.02) or determines(other.codes.astype(np.int64), own, 0.02):
        return False
    repeats_enough = own.uses[own.uses > 1].sum() >= other.uses[other.uses > 1].sum() / 2
    has_claim = not roles.subject.is_numeric or suggests(roles.subject.name, "id", "thing", "person")
    is_cleaner = best.keys.repeats > roles.keys.repeats == 0 and not suggests(
        best.subject.name, "id", "thing", "person"
    )
    return bool(
        repeats_enough
        and not suggests(roles.subject.name, "rating")
        and (has_claim or is_cleaner or roles.by_subject.exceeds(best.by_subject, 2))
    )


def _doubts(roles: _Roles, every: Sequence[_Roles]) -> list[str]:
    subject, rater, rated = roles.subject, roles.rater, roles.rated.columns
    doubts = list(roles.rated.doubts)
    if not roles.supported:
        doubts.append(f"{quote(subject.name)} and {quote(rater.name)} may tell the rows apart only by chance")
    if not roles.worded:
        by_rater = roles.agreement(rater, *roles.second)
        is_called_otherwise = suggests(rater.name, "session", "variable", "covariate", "thing", "rating")
        is_likelier = (
            len(subject.labels) > len(rater.labels)
            and (
                roles.by_subject.exceeds(by_rater, 2)
                or (suggests(subject.name, "thing") and roles.by_subject.value > by_rater.value)
            )
            and by_rater.value < max(0.15, _RATER_SHARE * roles.by_subject.value)
        )
        if is_called_otherwise or roles.second or not is_likelier:
            doubts.append(f"it is not clear that {quote(rater.name)} names the raters")
        elif len(blocks(rated)[0]) > 1:
            doubts.append(
                f"{listing((quote(column.name) for column in blocks(rated)[0]), most=3)} could be raters themselves"
            )
    if roles.view.layout.rating is None:
        if any(series.worded for series in series_in(rated)):
            doubts.append("some columns are named like raters")
        if all(suggests(column.name, "frequency") for column in rated):
            doubts.append(f"{quote(rated[0].name)} seems to count, not to rate")
    if rivals := [other.subject for other in every if other is not roles and other.rater is rater]:
        doubts.append(
            f"both {quote(subject.name)} and {quote(rivals[0].name)} look like subject ids, and they pair the rows "
            "differently"
        )
    if not roles.keys.is_unique and roles.view.layout.subject is None and roles.view.layout.duplicates == "error":
        doubts.append(f"the same {quote(rater.name)} and {quote(subject.name)} often have more than one row")
    return doubts


def _readings(roles: _Roles, every: Sequence[_Roles]) -> list[Reading]:
    view, rated = roles.view, roles.rated
    subject = (
        [column.name for column in view.table.select(view.layout.subject)]
        if view.layout.subject
        else [roles.subject.name]
    )
    doubts = _doubts(roles, every)
    is_series = view.layout.rating is None and any(series.worded for series in series_in(rated.columns))
    is_tally = not roles.worded and (
        suggests(roles.rater.name, "frequency")
        or (bool(roles.second) and all(suggests(column.name, "frequency") for column in rated.columns))
    )
    merit = (
        (2.0 if roles.supported else 0.2)
        + 1.5 * (roles.worded and roles.supported)
        + roles.by_subject.value
        + 0.3 * (len(roles.subject.labels) > len(roles.rater.labels))
        + 0.3 * suggests(roles.subject.name, "thing", "id")
        - suggests(roles.rater.name, "session", "variable", "thing", "rating") * (not roles.worded)
        - (
            0
            if roles.worded
            else 2 * max(0.0, among(blocks(rated.columns)[0]).value) + (not roles.by_subject.exceeds(0, 1))
        )
        - 5.5 * (is_series or is_tally)
        - 6.5
        * (
            not roles.keys.is_unique
            and not suggests(roles.subject.name, "id", "thing", "person")
            and view.layout.subject is None
        )
    )
    accounts: dict[str, tuple[dict[str, Any], str, float]] = {"": ({"subject": subject}, "", 0.0)}
    role: str | None = ""
    if len(roles.second) == 2 and (both := _question_and_session(roles.second)):
        further = {name: column.name for name, column in both.items()}
        accounts = {"": ({"subject": subject, **further}, further_roles_in_words(further), 0.0)}
    elif roles.second:
        *parts, second = sorted(
            roles.second, key=lambda column: (suggests(column.name, "session", "variable"), -len(column.labels))
        )
        differs = differs_by(second, rated.columns[:1])
        accounts = second_key_options(
            [view.table.find(name) for name in (*subject, *(part.name for part in parts))], second, differs
        )
        if len(rated.columns) > 1 and "variable" in accounts:
            accounts["variable"] = (*accounts["variable"][:2], 0.0)
        role = second_key_role(second, differs, roles.worded) if len(accounts) > 1 else "subject"
        retest = roles.agreement(roles.subject, roles.rater, *parts)
        is_called_session = role == "session"
        if is_called_session and (
            roles.by_subject.pairs < retest.pairs / 4 or retest.value < roles.by_subject.value / 2
        ):
            role = None
        if (
            "session" in accounts
            and role is None
            and (is_called_session or retest.value > max(0.3, roles.by_subject.value))
        ):
            accounts["session"] = (*accounts["session"][:2], 0.3)
        if role is None or (view.layout.subject is not None and role == "subject"):
            doubts.append(f"{quote(second.name)} may be a question, a session or a part of the subject")
    found = []
    for name, (options, description, bonus) in accounts.items():
        keys = {**options, "rater": roles.rater.name}
        own = doubts if role in (None, name) else [*doubts, f"the name of {quote(second.name)} suggests otherwise"]
        reading = view.reading(
            "long",
            f"a row per rating, with raters in {quote(roles.rater.name)}, subjects in {quote(roles.subject.name)} and "
            f"{named((column.name for column in rated.columns), 'variable', 3)}{description}",
            {
                **{key: _plain(value) for key, value in keys.items()},
                **view.picking("rating", rated.columns, [column.name for column in roles.keys.columns]),
            },
            {
                **keys,
                "subject": as_list(keys["subject"]),
                "rating": [column.name for column in rated.columns],
            },
            rated.aside,
            reasons={column.name: "tells the rows apart, together with the other keys" for column in roles.keys.columns}
            | {column.name: "differs between the raters of a subject" for column in rated.columns},
            doubts=tuple(own),
            merit=merit + bonus + 0.5 * (role == name),
            notices=tuple(_notices(roles)),
            objection=(
                f"{listing(quote(column.name) for column in roles.keys.columns)} tell the rows apart together, as in "
                "a table with a row per rating",
                frozenset(
                    column.name
                    for column in (*roles.keys.columns, *(rated.columns if roles.worded and not is_series else ()))
                ),
            )
            if roles.supported
            else None,
        )
        if view.layout.subject is not None and name == "subject":
            reading = replace(reading, options={**reading.options, "subject": keys["subject"]})
        found.append(reading)
    return found


def _plain(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _notices(roles: _Roles) -> list[Notice]:
    view, subject = roles.view, roles.subject
    if roles.rater.name != view.table.origin:
        return []
    notices = [note("joined", f"Joined {count(len(roles.rater.labels), 'rater')} on {quote(subject.name)}.")]
    for column in view.free if view.layout.subject is not None else ():
        if (
            not column.is_numeric
            and 2 * len(column.labels) > len(subject.labels)
            and np.mean(column.uses > 1) > 0.2
            and key_set([column, roles.rater]).is_unique
            and not determines(combined([subject]), column, 0.2)
        ):
            finding = (
                f"Rows with the same {quote(subject.name)} differ in {quote(column.name)}, which looks like an id too."
            )
            notices.append(warning("rival-ids", finding, Remedy("To join on it instead, use", subject=column.name)))
    return notices
