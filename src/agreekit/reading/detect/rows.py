"""What a row is, in a table whose raters are in the header."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from math import comb
from typing import Any

import numpy as np

from agreekit.notices import Notice, Remedy, note
from agreekit.reading.columns import Column
from agreekit.reading.detect.aside import best_ids
from agreekit.reading.detect.keys import candidates, key_set, key_sets
from agreekit.reading.detect.reading import View
from agreekit.reading.evidence import Cells, within
from agreekit.reading.table import as_list
from agreekit.reading.words import suggests
from agreekit.records import record
from agreekit.text import quote

# A column with more values than this hardly names the questions of a study.
MOST_QUESTIONS = 12
# Nor does one that most subjects have only a few values of.
_ASKED_OF_MOST = 0.75


@record
class Rows:
    """One account of the rows: the `roles` that it gives to columns, and the `options` that ask for it."""

    roles: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    description: str = ""
    doubts: tuple[str, ...] = ()
    merit: float = 0.0
    notices: tuple[Notice, ...] = ()

    @property
    def columns(self) -> set[str]:
        return {name for names in self.roles.values() for name in ([names] if isinstance(names, str) else names)}


def accounts_of_rows(view: View, ratings: Sequence[Column], are_raters: bool) -> list[Rows]:
    """`are_raters` says that the headers of the `ratings` call them so."""
    layout = view.layout
    if layout.subject is not None:
        return [Rows()]
    rated = {column.name for column in ratings}
    others = [column for column in view.free if column.name not in rated]
    ids = best_ids({name: why for name, why in view.aside.items() if name not in rated})
    plain = Rows({} if ids is None or layout.frequency is not None else {"subject": [ids]})
    repeating = candidates([column for column in others if not _is_tally(column)], view.table.origin)
    if not repeating:
        return [plain]
    if declared := view.further_keys:
        found = [
            keys.columns[-1].name
            for keys in key_sets(repeating, declared)
            if len(keys.columns) == len(declared) + 1 and (layout.session is not None or not keys.repeats)
        ]
        return [Rows({"subject": found[:1]}) if found else plain]
    # Naming the raters settles the other columns, unless the rows then mix questions or sessions.
    is_settled, has_ids = layout.raters is not None, ids is not None or view.table.index is not None
    are_raters |= is_settled
    namers = [column.name for column in repeating if suggests(column.name, "rater") and not are_raters]
    doubts = tuple(f"{quote(name)} seems to name raters" for name in namers)
    pairs = key_sets(repeating, triples=False)
    pairs = [keys for keys in pairs if keys.is_evident(comb(len(repeating), 2)) or keys.is_crossed]
    if pairs:
        best = max(
            pairs,
            key=lambda keys: (
                any(suggests(column.name, "variable", "session") for column in keys.columns),
                not keys.repeats,
                -keys.chance,
            ),
        )
        subject, second = sorted(
            best.columns,
            key=lambda column: (
                suggests(column.name, "session"),
                suggests(column.name, "variable")
                and not all(suggests(other.name, "variable") for other in best.columns),
                -len(column.labels),
            ),
        )
        if is_settled:
            is_called = suggests(second.name, "variable", "session")
            may_mix = len(subject.labels) > len(second.labels) and (is_called or differs_by(second, ratings[:2]))
            if has_ids or not may_mix:
                return [replace(plain, notices=(_pooled_rows(second, subject),))]
            if not suggests(subject.name, "id", "thing", "person"):
                doubts += (_has_a_row_for_each(subject, second),)
        return _with_second_key(view, subject, second, ratings, are_raters and not best.repeats, doubts)
    for column in repeating:
        if suggests(column.name, "variable") and len(column.labels) <= MOST_QUESTIONS:
            if is_settled and (has_ids or not differs_by(column, ratings[:2])):
                return [replace(plain, notices=(_pooled_rows(column),))]
            doubt = f"{quote(column.name)} seems to name different questions"
            by = Rows(
                {"variable": column.name}, {"variable": column.name}, f", for each {quote(column.name)}", (doubt,), 0.2
            )
            return [by, Rows(plain.roles, {"ignore": column.name}, doubts=(doubt,))]
    if is_settled:
        return [plain]
    called = [
        column.name
        for column in repeating
        if suggests(column.name, "id", "person", "thing") and column.name != view.table.origin
    ]
    grouping = max(called, key=lambda name: suggests(name, "id"), default=None)
    if grouping is None:
        return [Rows(plain.roles, {"ignore": namers} if namers else {}, doubts=doubts)]
    if are_raters and (ids is not None or not suggests(grouping, "id", "person")):
        remedy = Remedy("If subjects with the same value are not independent, add", cluster=grouping)
        return [
            Rows(plain.roles, doubts=doubts, notices=(note("maybe-clustered", f"{quote(grouping)} repeats.", remedy),))
        ]
    doubts += (f"{quote(grouping)} looks like an id but repeats",)
    few = view.table.rows < 1.2 * len(view.table.find(grouping).labels)
    return [
        Rows(
            {**plain.roles, "cluster": grouping},
            {"cluster": grouping},
            f", with the rows of one {quote(grouping)} as a group of subjects",
            doubts,
            0.1,
        ),
        Rows(
            {"subject": [grouping]},
            {"subject": grouping},
            f", with the rows of one {quote(grouping)} as one subject",
            doubts,
            0.2 if few else -0.1,
        ),
    ]


def _pooled_rows(key: Column, subject: Column | None = None) -> Notice:
    remedies = [Remedy("If these are different questions, add", variable=key.name)]
    if subject is not None:
        remedies.append(
            Remedy(f"If the rows of one {quote(subject.name)} are not independent, add", cluster=subject.name)
        )
    return note("pooled-rows", f"Every row counts as a subject, whichever {quote(key.name)} it has.", *remedies)


def _has_a_row_for_each(subject: Column, second: Column) -> str:
    return (
        f"each {quote(subject.name)} has a row for each {quote(second.name)}, which may be a question, a session or a "
        "part of the subject"
    )


def _is_tally(column: Column) -> bool:
    """A column "n" that numbers the subjects skips no numbers."""
    return (
        suggests(column.name, "frequency") and column.is_numeric and bool((np.diff(np.sort(column.numbers)) > 1).any())
    )


def _with_second_key(
    view: View,
    subject: Column,
    second: Column,
    ratings: Sequence[Column],
    trusted: bool,
    doubts: tuple[str, ...],
) -> list[Rows]:
    differs = differs_by(second, ratings[:2])
    role = second_key_role(second, differs, trusted)
    if role is None and trusted and subject.uses.mean() < _ASKED_OF_MOST * len(second.labels):
        role = "subject"
    if role is None or second.name == view.table.origin:
        doubts += (_has_a_row_for_each(subject, second),)
    found = []
    for name, (options, description, merit) in second_key_options([subject], second, differs).items():
        if name == "variable" and key_set([subject, second]).repeats:
            # Each row is a subject anyway, so ids that are not quite distinct are better left alone.
            options = {"variable": second.name}
        own = doubts if role in (None, name) else (*doubts, f"the name of {quote(second.name)} suggests otherwise")
        found.append(
            Rows(
                {**options, "subject": as_list(options["subject"])} if "subject" in options else options,
                options,
                description,
                own,
                merit + 0.5 * (role == name),
            )
        )
    return found


def differs_by(second: Column, ratings: Sequence[Column]) -> bool:
    """Whether the ratings are spread so differently for each of its values that these may be different questions."""
    if len(second.labels) > 4 * MOST_QUESTIONS:
        return False
    found = within(np.tile(second.codes, len(ratings)), Cells.of(*ratings))
    return found.value > 0.1 and found.exceeds(0, 3)


def second_key_role(second: Column, differs: bool, trusted: bool) -> str | None:
    """What a column is that tells apart one rater's rows on one subject, if its name or its size says."""
    if suggests(second.name, "session"):
        return "session"
    if suggests(second.name, "variable") and len(second.labels) <= 4 * MOST_QUESTIONS:
        return "variable"
    if suggests(second.name, "system") or len(second.labels) > 4 * MOST_QUESTIONS:
        return "subject"
    is_part = suggests(second.name, "thing", "person", "id") or len(second.labels) > MOST_QUESTIONS
    return "subject" if is_part and trusted and not differs else None


def second_key_options(
    subject: Sequence[Column], second: Column, differs: bool
) -> dict[str, tuple[dict[str, Any], str, float]]:
    """For each role that it could have: the options, the words for it, and its merit."""
    names, name = [column.name for column in subject], second.name
    ids, many = names if len(names) > 1 else names[0], len(second.labels) > 4 * MOST_QUESTIONS
    found: dict[str, tuple[dict[str, Any], str, float]] = {
        "subject": ({"subject": [*names, name]}, f", with each {quote(name)} as a subject of its own", 0.1),
        "variable": (
            {"subject": ids, "variable": name},
            f", with each {quote(name)} as a variable",
            0.2 if differs or not second.is_numeric else 0.0,
        ),
        "session": ({"subject": ids, "session": name}, f", with each {quote(name)} as a session", 0.05),
    }
    return {"subject": found["subject"]} if many else found
