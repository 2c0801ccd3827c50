"""Tables with a row per rating, where the keys are found first. Files per rater are such a table too, once stacked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import comb
from typing import Any

import numpy as np

from agreekit._util.text import count, listing, quote
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import best_ids
from agreekit.reading.design.keys import (
    MOST_REPEATS,
    KeySet,
    candidates,
    combined,
    completed,
    determines,
    extra_labels,
    key_set,
    key_sets,
    may_be_key,
    rises_for_each,
)
from agreekit.reading.design.likeness import (
    Agreement,
    CellKeys,
    agreement,
    among,
    blocks,
    mean_agreement,
    unlike,
    within,
)
from agreekit.reading.design.rated import BY_ONE, OF_THE_RATER, Rated, rated_columns, set_aside
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import Found, Structure, claim_to_be_subject, keys_found
from agreekit.reading.design.series import series_in
from agreekit.reading.words import is_made_up, suggests

_MOST_JUDGED = 12
# Among more columns than this, keys that may be an accident are not worth offering.
_FEW_COLUMNS = 4
_FEW_LABELS = 30
_AGREEING = 0.3
# Raters that have no name to show it differ this little from each other, compared with subjects.
_RATER_SHARE = 0.5


@dataclass(frozen=True)
class _Keys:
    """Columns that tell the rows apart, of which one names the raters. `tried` sets could have done so by chance."""

    view: View
    keys: KeySet
    rater: Column
    tried: int

    @cached_property
    def others(self) -> list[Column]:
        """The subject first."""
        stated = dict.fromkeys(self.view.group_columns, "condition") | self.view.stated_roles
        rest = other_columns(self.keys.columns, [self.rater])
        return sorted(
            rest,
            key=lambda one: (stated.get(one.name, "") == "subject", one.name not in stated, *claim_to_be_subject(one)),
            reverse=True,
        )

    @property
    def subject(self) -> Column:
        return self.others[0]

    @cached_property
    def further(self) -> list[Column]:
        """The keys beyond the subject that the user gave no role."""
        return [column for column in self.others[1:] if column.name not in self.view.stated_roles]

    @cached_property
    def rated(self) -> Rated:
        return rated_columns(self.view, self.keys.columns, combined(self.others), self.rater)

    @cached_property
    def is_named(self) -> bool:
        """Whether it is known by more than structure that this column names the raters."""
        return self.view.layout.rater is not None or _names_raters(self.view, self.rater)

    @property
    def names_subjects(self) -> bool:
        return self.view.layout.subject is not None or suggests(self.subject.name, "id", "thing", "person")

    def agreement(self, *groups: Column) -> Agreement:
        return mean_agreement([within(combined(groups), CellKeys.of(column)) for column in self.rated.columns[:3]])

    @cached_property
    def by_subject(self) -> Agreement:
        return self.agreement(*self.others)

    def was_assigned(self, column: Column) -> bool:
        """Whether raters agree on a column only by chance, but agree better on the ratings where they share it."""
        if not (self.is_supported and 1 < len(column.labels) <= _FEW_LABELS):
            return False
        ratings = [CellKeys.of(one) for one in self.rated.columns[:3] if unlike(one, column)]
        if not ratings or within(subject := combined(self.others), CellKeys.of(column)).exceeds(0, 2):
            return False
        return any(within(combined([*self.others, column]), one).exceeds(within(subject, one), 3) for one in ratings)

    @cached_property
    def has_a_rating_for_a_key(self) -> bool:
        """Whether a key agrees with a column of ratings, and so is a rater. Plain ids may do so by their order."""
        if not self.keys.repeats and self.is_named + self.keys.is_crossed + self.keys.is_evident(self.tried) > 1:
            return False
        keys = [
            key for key in self.keys.columns if key.name not in self.view.stated_roles and not suggests(key.name, "id")
        ]
        pairs = (
            agreement(CellKeys.of(key), CellKeys.of(column))
            for key in keys
            for column in self.rated.columns[:4]
            if len(key.labels) <= _FEW_LABELS and not unlike(key, column)
        )
        return any(found.value > _AGREEING and found.exceeds(0, 2.5) for found in pairs)

    @property
    def has_raters_to_compare(self) -> bool:
        """A column that follows from another key only says who did that part of the work, or groups the raters."""
        is_retest = self.view.layout.session or any(suggests(column.name, "session") for column in self.others)
        follows = (determines(combined([column]), self.rater) for column in self.others)
        return bool(self.view.layout.rater or is_retest or not any(follows))

    @cached_property
    def is_supported(self) -> bool:
        """Whether the keys are more than an accident."""
        if self.keys.is_evident(self.tried) or self.view.layout.rater is not None:
            return True
        if self.rater.name in self.view.table.origins:
            return self.keys.is_unique or self.names_subjects
        if not (self.keys.is_crossed or self.is_named):
            return False
        apart = any(all(unlike(key, one) for one in self.rated.columns[:4]) for key in (self.subject, self.rater))
        if self.keys.is_crossed:
            return apart or self.is_named or self.keys.chance * self.tried < 0.05
        return (apart or suggests(self.subject.name, "id")) and (self.keys.is_unique or self.names_subjects)

    def claim(self) -> tuple[Any, ...]:
        """A sort key among the keys with one column of raters. Those win that explain the repeats or are named well."""
        are_called = [suggests(column.name, "session", "occasion", "variable") for column in self.further]
        return (
            self.keys.is_evident() or self.keys.is_crossed or (all(are_called) and self.keys.is_unique),
            self.keys.is_unique,
            self.keys.rows,
            not self.rated.doubts or self.rated.others is not None,
            self.keys.is_crossed and bool(self.further),
            any(are_called),
            not suggests(self.subject.name, "circumstance", "covariate")
            and not any(suggests(column.name, "rating") for column in self.others),
            self.keys.repeats < 0.02 * self.keys.rows,
            -len(self.further),
            self.names_subjects,
            -self.keys.repeats,
            # Questions with labels of their own can be told apart by their ratings too, but with more values.
            -sum(len(column.labels) for column in self.further),
            not self.subject.is_numeric,
            self.by_subject.value,
        )

    def with_a_rare_key(self) -> "_Keys | None":
        """A few repeats may be no double entries if a column tells them apart, and varies within no other subject."""
        if not self.keys.repeats or self.view.layout.duplicates != "error":
            return None
        subject, ratings = combined(self.others), self.rated.columns if self.view.layout.rating else []
        free = other_columns(self.view.free, [*self.keys.columns, *ratings])
        aside = set_aside(self.view, free, subject, self.rater)
        for column in (one for one in free if one.name not in aside and may_be_key(one)):
            columns = (*self.keys.columns, column)
            if extra_labels(subject, column) <= self.keys.repeats and not key_set(columns).repeats:
                whole = replace(self, keys=replace(self.keys, columns=columns, repeats=0))
                if whole.rated.columns and not suggests(column.name, "rating", "remark", "status"):
                    return whole
        return None

    def competes_with(self, best: "_Keys") -> bool:
        """Whether these pair the raters' rows differently, and have as good a claim to be the subject."""
        is_cleaner = best.keys.repeats > self.keys.repeats == 0 and not best.names_subjects
        if is_cleaner and (self.names_subjects or all(one is not best.subject for one in self.others)):
            return True
        if len(self.others) != len(best.others) or self.keys.repeats > best.keys.repeats + 0.02 * best.keys.rows:
            return False
        own, other = (Column("", (codes := combined(one.others)), np.arange(codes.max() + 1)) for one in (self, best))
        if determines(own.codes, other, 0.02) or determines(other.codes, own, 0.02):
            return False
        has_claim = not self.subject.is_numeric or self.names_subjects or is_cleaner
        return bool(
            self.keys.is_unique
            and 2 * own.uses[own.uses > 1].sum() >= other.uses[other.uses > 1].sum()
            and not suggests(self.subject.name, "rating")
            and (has_claim or self.by_subject.exceeds(best.by_subject, 2) or self._rises_beside_a_counter(best))
        )

    def _rises_beside_a_counter(self, best: "_Keys") -> bool:
        is_counter = rises_for_each(self.rater, best.subject, by=1)
        return is_counter and rises_for_each(self.rater, self.subject)


def _names_raters(view: View, column: Column) -> bool:
    return column.name == view.table.origin or suggests(column.name, "rater")


def long_structures(view: View) -> list[Structure]:
    layout = view.layout
    if layout.subject and layout.rater and layout.rating:
        columns = view.table.select(layout.rating)
        if layout.duplicates != "error" or (len(columns) == len(view.free) and not view.group_columns):
            keys = keys_found(view, view.stated_keys, columns)
            return [Structure("long", columns, [Found.in_headers(columns, {"variable": 0})], keys)]
    if len(view.table.columns) + (view.table.index is not None) < 3:
        # There is no room for a subject, a rater and a rating.
        return []
    # Finding the ratings under each set of keys is slow among thousands of columns, so the hopeless ones go first.
    is_narrow = len(view.free) <= _FEW_COLUMNS
    every = [keys for keys in _key_choices(view) if keys.is_named or is_narrow or keys.is_supported]
    every = [keys for keys in every if keys.rated.columns and not keys.has_a_rating_for_a_key]
    every = [keys for keys in every if keys.has_raters_to_compare] or (every if is_narrow else [])
    if supported := [keys for keys in every if keys.is_supported]:
        # A file may be named for its owner and still say who rated.
        called = [keys for keys in supported if suggests(keys.rater.name, "rater")]
        is_named = any(keys.is_named and keys.keys.is_unique for keys in supported)
        every = called or [keys for keys in supported if keys.is_named or not is_named]
    else:
        may_be_exact = is_narrow and "ids" not in view.aside.values()
        every = [keys for keys in every if keys.is_named or (may_be_exact and not (keys.further or keys.keys.repeats))][
            :3
        ]
    kept: list[_Keys] = []
    for name in dict.fromkeys(keys.rater.name for keys in every):
        best, *others = sorted((keys for keys in every if keys.rater.name == name), key=_Keys.claim, reverse=True)
        rivals = [keys for keys in others[:4] if keys.competes_with(best)]
        kept += [best, *rivals] if rivals else filter(None, [best.with_a_rare_key(), best])
    found = []
    for own in kept[:_MOST_JUDGED]:
        first, *by_group = _with_groups(own, _structure(own, kept))
        found += [first, *by_group]
        if (rated := own.rated.others) is not None:
            headers = [Found.in_headers(rated, {"variable": 0})]
            found.append(replace(first, columns=rated, headers=headers, merit=first.merit - 0.1))
    return found or _rated_once(view)


def _with_groups(own: _Keys, pooled: Structure) -> list[Structure]:
    """A column that groups the raters, or their ratings of a subject, may say which task each of them had."""
    view, layout = own.view, own.view.layout
    if layout.subject and layout.rater and layout.rating:
        return [pooled]
    others = other_columns(view.free, [*own.keys.columns, *pooled.columns])
    aside = set_aside(view, others, combined(own.others), own.rater) if layout.rating else pooled.aside
    groups = [one for one in others if aside.get(one.name) == OF_THE_RATER]
    # Where the groups agree with each other as well as within themselves, either answer gives much the same figure.
    groups = [one for one in groups if own.agreement(*own.others, one).exceeds(own.by_subject, 1)]
    varying = [*(() if layout.rating else pooled.columns), *(one for one in others if one.name not in aside)]
    if (group := next(chain(groups, filter(own.was_assigned, varying[:_MOST_JUDGED])), None)) is None:
        return [pooled]
    doubt = f"the raters agree better within each {quote(group.name)}, so these groups may have had different tasks"
    ratings = other_columns(pooled.columns, [group])
    whole = replace(pooled, doubts=(*pooled.doubts, doubt))
    pooled = replace(whole, columns=ratings, headers=[Found.in_headers(ratings, {"variable": 0})])
    role = Found.in_column(view, group, {"condition": 0, "facet": -0.05})
    # The roles of factors that tell the rows apart are asked for first.
    merit = pooled.merit + (0.2 if all(len(one.merits) == 1 for one in pooled.keys) else -2)
    return [
        replace(pooled, options={"ignore": [group.name]}),
        replace(pooled, keys=[*pooled.keys, role], merit=merit),
        *([replace(whole, merit=whole.merit + 0.1)] if len(ratings) < len(whole.columns) else []),
    ]


def _key_choices(view: View) -> list[_Keys]:
    table, layout, stated = view.table, view.layout, view.stated_keys
    taken = {column.name for column in table.select(layout.rating or ())}
    taken |= {column.name for series in series_in(view.rest) if series.names_raters for column in series.columns}
    free = [table.find(column.name) for column in view.free if column.name not in taken]
    free += [table.index] if table.index is not None and not layout.subject and not layout.rater else []
    free += [table.find(name) for name in view.group_columns if name not in view.stated_roles]
    if table.origin is not None and table.named:
        # A nameless column under a header is a program's row numbers, and joining on those is joining by position.
        free = [column for column in free if not is_made_up(column.name)]
    # Ids that never repeat may do so once each rater's way to type them is tidied.
    repeating = [one for one in free if not one.is_distinct or (view.sheet.typed and one.labels.dtype == object)]
    pool = candidates(list(map(view.as_ids, repeating)), table.origins)
    if layout.rater and layout.rating and not layout.subject and len(free) == 1:
        pool = [view.as_ids(free[0])]
    lacking = (layout.subject is None) + (layout.rater is None)
    # One column has to be left for the ratings.
    sets = key_sets(pool, stated, added=min(lacking + 1, len(free) - (not taken)), least=lacking)
    given = [column for column in stated if view.stated_roles[column.name] == "rater"]
    for rater in given or [column for column in pool if _names_raters(view, column)][:2]:
        # Where the raters are known, keys that repeat a lot, or that need several more columns, are worth a look too.
        if not any(not keys.repeats and any(column is rater for column in keys.columns) for keys in sets):
            sets += _completed_around(view, [*other_columns(stated, given), rater], other_columns(pool, [rater]))
    tried, found, seen = max(1, comb(len(pool), lacking)), [], set()
    for keys in sorted(sets, key=lambda keys: (len(keys.columns), keys.repeats, keys.chance))[: 4 * _MOST_JUDGED]:
        extra = len(keys.columns) - len(stated) - lacking
        for who in given or other_columns(keys.columns, stated):
            own = _Keys(view, keys, who, tried * len(pool) ** extra)
            # Further keys have to explain most of the repeats.
            without = other_columns(keys.columns, own.further)
            if any(one.name in view.group_columns for one in other_columns([who, own.subject], stated)):
                continue
            if (who.name, names := frozenset(one.name for one in keys.columns)) not in seen and not (
                extra and keys.repeats > MOST_REPEATS * key_set(without).repeats
            ):
                seen.add((who.name, names))
                found.append(own)
    return found


def _completed_around(view: View, start: list[Column], pool: list[Column]) -> list[KeySet]:
    if view.layout.subject is None:
        called = [column for column in pool if suggests(column.name, "id", "thing", "person")]
        if (first := max(called or pool, key=lambda column: len(column.labels), default=None)) is None:
            return []
        start, pool = [*start, first], other_columns(pool, [first])
    return [key_set(start), *completed(start, pool)]


def _rated_once(view: View) -> list[Structure]:
    """The structure of a long table in which no id repeats, so that the error can say that nobody was rated twice."""
    ids, raters = best_ids(view.aside), [column for column in view.rest if suggests(column.name, "rater")]
    if (
        ids is None
        or len(raters) != 1
        or len(rest := other_columns(view.rest, raters)) != 1
        or view.layout.key_columns()
        or raters[0].name in view.expected_raters
        or not unlike(raters[0], rest[0])
    ):
        return []
    keys = keys_found(view, [view.table.find(ids), raters[0]], rest, raters[0])
    objection = f"{quote(raters[0].name)} names the raters", frozenset(view.table.names)
    return [Structure("long", rest, [Found.in_headers(rest, {"variable": 0})], keys, merit=2, objection=objection)]


def _doubts(own: _Keys, every: Sequence[_Keys]) -> list[str]:
    subject, rater, rated, layout = own.subject, own.rater, own.rated.columns, own.view.layout
    doubts = list(own.rated.doubts)
    # In a wide table, only one of the raters may have had a second session.
    once = [one for one in own.view.free if own.rated.aside.get(one.name) == BY_ONE and not own.is_named]
    alike = blocks([*rated, *(one for one in once if not unlike(one, rated[0]))])[0]
    if not own.is_supported:
        doubts.append(f"{quote(subject.name)} and {quote(rater.name)} may tell the rows apart only by chance")
    if not own.is_named:
        by_rater = own.agreement(rater, *own.others[1:])
        is_ahead = own.by_subject.exceeds(by_rater, 2) or (
            suggests(subject.name, "thing") and own.by_subject.value > by_rater.value
        )
        if (
            suggests(rater.name, "session", "occasion", "variable", "covariate", "thing", "rating")
            or own.further
            or not (len(subject.labels) > len(rater.labels) and is_ahead)
            or by_rater.value >= max(0.15, _RATER_SHARE * own.by_subject.value)
        ):
            doubts.append(f"it is not clear that {quote(rater.name)} names the raters")
    is_guessed = layout.rater is None and not suggests(rater.name, "rater")
    if len(alike) > 1 and is_guessed and (not own.is_named or among(alike).exceeds(own.by_subject, 1)):
        doubts.append(f"{listing((quote(column.name) for column in alike), most=3)} could be raters themselves")
    if layout.rating is None and any(series.names_raters for series in series_in(rated)):
        doubts.append("some columns are named like raters")
    if layout.rating is None and all(suggests(column.name, "frequency") for column in rated):
        doubts.append(f"{quote(rated[0].name)} seems to count, not to rate")
    if rival := next((other for other in every if other is not own and other.rater is rater), None):
        first, second = (other_columns(a.others, b.others) for a, b in ((own, rival), (rival, own)))
        doubts.append(
            f"both {quote(first[0].name)} and {quote(second[0].name)} look like subject ids, and they pair the rows "
            "differently"
            if first and second
            else f"some rows differ only in {quote((first or second or own.others)[0].name)}, or were entered twice"
        )
    # Repeats are double entries only if the subject is the right one, and two subjects may well share a text.
    is_slip = own.keys.is_unique and (own.names_subjects or len(own.view.table.columns) <= len(own.keys.columns) + 1)
    if own.keys.repeats and not is_slip and layout.subject is None and layout.duplicates == "error":
        doubts.append(f"the same {quote(rater.name)} and {quote(subject.name)} can have more than one row")
    return doubts


def _structure(own: _Keys, every: Sequence[_Keys]) -> Structure:
    view, rated, rater = own.view, own.rated.columns, own.rater
    series = series_in(rated) if view.layout.rating is None else []
    are_raters = any(one.names_raters for one in series)
    is_tally = not own.is_named and (
        suggests(rater.name, "frequency") or all(suggests(column.name, "frequency") for column in rated)
    )
    merit = (2.0 + 1.5 * own.is_named if own.is_supported else 0.2) + own.by_subject.value
    merit += 0.3 * (len(own.subject.labels) > len(rater.labels)) + 0.3 * suggests(own.subject.name, "thing", "id")
    merit -= 5.5 * (are_raters or is_tally) + 6.5 * (not own.keys.is_unique and not own.names_subjects)
    if own.keys.repeats and not own.names_subjects:
        merit -= any(not other.keys.repeats for other in every if other.rater is rater)
    if not (view.layout.rater or suggests(rater.name, "rater")):
        merit -= 3 * max(0.0, among(blocks(rated)[0]).value) + (not own.by_subject.exceeds(0, 1))
        merit -= suggests(rater.name, "session", "occasion", "variable", "thing", "rating", "covariate")
        merit += 0.5 * suggests(rater.name, "system") - 0.5 * (rater.is_numeric and bool(own.further))
    keys = keys_found(view, [*own.others, rater], rated, rater)
    header = {"variable": 0.0}
    # Studies have many more subjects than variables, so a long run of numbered columns may be the subjects.
    is_numbered = series and len(series[0].columns) == len(rated) > 2 and len(series[0].stem) > 1
    if is_numbered and 2 * len(rated) > len(own.subject.labels) and view.layout.subject is None:
        header["subject"] = 1.0 * suggests(series[0].stem, "thing", "person")
        keys[0] = replace(keys[0], merits={"subject": 0.0, "variable": 0.0, "session": -0.5, "condition": -0.5})
    names = [column.name for column in own.keys.columns]
    finding = f"{listing(map(quote, names))} tell the rows apart together, as in a table with a row per rating"
    claimed = frozenset([*names, *(column.name for column in rated if own.is_named and not are_raters)])
    return Structure(
        "long",
        rated,
        [Found.in_headers(rated, header)],
        keys,
        aside=own.rated.aside,
        reasons=dict.fromkeys(names, "tells the rows apart, together with the other keys")
        | {column.name: "differs between the raters of a subject" for column in rated},
        doubts=tuple(_doubts(own, every)),
        merit=merit,
        notices=tuple(_on_joining(own)) if rater.name == view.table.origin else (),
        objection=(finding, claimed) if own.is_supported else None,
    )


def _on_joining(own: _Keys) -> list[Notice]:
    subjects = [column for column in own.others if own.view.stated_roles.get(column.name, "subject") == "subject"]
    called = listing(quote(column.name) for column in subjects)
    notices = [note("joined", f"Joined {count(len(own.rater.labels), 'rater')} on {called}.")]
    for column in own.view.free if own.view.layout.subject is not None else ():
        if (
            not column.is_numeric
            and 2 * len(column.labels) > len(own.subject.labels)
            and np.mean(column.uses > 1) > 0.2
            and key_set([column, own.rater]).is_unique
            and not determines(combined(own.others), column, 0.2)
        ):
            finding = f"Rows with the same {called} differ in {quote(column.name)}, which looks like an id too."
            notices.append(warning("rival-ids", finding, Remedy("To join on it instead, use", subject=column.name)))
    return notices
