"""Tables with a row per rating that do not say who rated. Repeats are normal here, so they reveal no factor."""

import numpy as np

from agreekit._util.text import quote
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import FREE_TEXT
from agreekit.reading.design.keys import candidates, combined, determines, key_set, key_sets
from agreekit.reading.design.likeness import CellKeys, among, blocks, shared_share, unlike, within
from agreekit.reading.design.rated import rated_columns
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import IGNORE, MOST_QUESTIONS, Found, Structure, differs_by, keys_found, role_merits
from agreekit.reading.design.series import series_in
from agreekit.reading.words import suggests


def unnamed_structures(view: View) -> list[Structure]:
    layout, stated = view.layout, view.stated_keys
    is_stated = layout.subject is not None and layout.rating is not None
    tallies = [column for column in view.free if suggests(column.name, "frequency") and column.is_numeric]
    subject, is_called = _subject(view, bool(tallies) or layout.frequency is not None)
    if not subject or not (is_stated or np.bincount(combined(subject)).max() > 1):
        return []
    # Numbering the subjects takes a name that says so, or a scale of its own. Most wide tables end here.
    if not (is_called or any(unlike(subject[0], one) for one in view.free if one is not subject[0])):
        return []
    keys = [*subject, *(column for column in stated if view.stated_roles[column.name] != "subject")]
    rated = rated_columns(view, keys, combined(subject), None)
    found = keys_found(view, keys, rated.columns)[len(subject) :]
    found[:0] = [Found.in_column(view, column, {"subject": 0}) for column in subject]
    others = other_columns(view.free, [*keys, *tallies, *(rated.columns if layout.rating else ())])
    for column in candidates(others, view.table.origins):
        if rated.columns and (
            merits := _as_factor(view, keys, column, other_columns(rated.columns, [column, *tallies]))
        ):
            found.append(Found.in_column(view, column, merits))
            keys.append(column)
    columns, options = other_columns(rated.columns, keys), {}
    if layout.frequency is None and len(tallies) == 1 == len(labels := other_columns(columns, tallies)):
        rows = key_set([*keys, *labels])
        # A number that belongs to the subject, such as its count of words, is the same in each of its rows.
        if rows.is_unique and not (rows.repeats and determines(combined(keys), tallies[0])):
            columns, options = labels, {"frequency": tallies[0].name}
    if not columns or (not is_stated and any(series.names_raters for series in series_in(columns))):
        return []
    name, is_even, doubts = subject[0].name, _are_even(subject), []
    is_apart = all(unlike(subject[0], one) for one in columns) and len(subject[0].labels) > len(columns[0].labels)
    is_plain = is_even or is_apart or suggests(name, "id") or suggests(columns[0].name, "rating")
    if not is_stated:
        if not (is_plain if is_called else is_apart and (is_even or len(columns) == 1)):
            return []
        if len(columns) > 1 or not (is_called or is_even) or name in view.aside:
            doubts.append(f"{quote(name)} repeats, and no column is known to name the raters")
        if {*view.table.origins} - view.stated_roles.keys() or any(
            suggests(one.name, "rater") and not one.is_distinct for one in view.free
        ):
            doubts.append("the raters seem to have names")
    by_subject, by_column = within(combined(subject), CellKeys.of(columns[0])), among(blocks(columns)[0])
    if not (is_stated or options or by_subject.exceeds(0, -2)):
        doubts.append(f"{quote(columns[0].name)} differs between a subject's rows as a session would")
    # Nothing else doubts a text that repeats. Columns that agree less than its rows do are questions, and not raters.
    is_only_id = is_even and name in view.aside and not any(column.is_distinct for column in view.free)
    claimed = [name, *(column.name for column in columns if is_only_id and by_subject.exceeds(by_column, 3))]
    structure = Structure(
        "unnamed",
        columns,
        [Found.in_headers(columns, {"variable": 0})],
        found,
        unnamed=True,
        options=options,
        aside=rated.aside,
        reasons={name: "repeats as an id does"},
        doubts=tuple(doubts),
        merit=1.5 + 0.3 * is_even + by_subject.value + 2 * bool(options) - 2 * max(by_column.value, 0),
        objection=(f"{quote(name)} repeats as an id does", frozenset(claimed)) if is_even or is_called else None,
    )
    return [structure]


def _subject(view: View, is_tallied: bool) -> tuple[list[Column], bool]:
    """The columns of the subject's id, and whether an option or their name says so."""
    if view.layout.subject is not None:
        parts = [column for column in view.stated_keys if view.stated_roles[column.name] == "subject"]
        repeats = view.layout.rating or np.mean(np.bincount(combined(parts)) > 1) > (0 if is_tallied else 0.5)
        return parts if repeats else [], True
    texts = [column for column in view.free if view.aside.get(column.name) in (FREE_TEXT, "comments")]
    # Beside a text that differs in each row, such as an answer, one that repeats is only its question.
    repeated = [] if any(column.is_distinct for column in texts) else texts
    pool = [one for own in (view.rest, repeated) for one in candidates(own, ()) if not suggests(one.name, "rater")]
    # In a tally, a subject has one row unless its raters disagree.
    pool = [column for column in pool if is_tallied or 2 * np.count_nonzero(column.uses > 1) > len(column.uses)]
    subject = max(pool, key=lambda column: (suggests(column.name, "id", "thing"), len(column.labels)), default=None)
    if subject is None:
        return [], False
    # A person may be the rater, unless another column is.
    has_raters = any(suggests(column.name, "rater") for column in view.free)
    is_called = suggests(subject.name, "id", "thing") or (has_raters and suggests(subject.name, "person"))
    rest = other_columns(pool, [subject])
    # In a tally, raters' labels repeat as evenly as ids do.
    if (
        not is_called
        and is_tallied
        and any(min(shared_share(subject, [one]), shared_share(one, [subject])) > 0.75 for one in rest)
    ):
        return [], False
    # Subjects usually have equally many ratings, so a second column that evens the groups out is part of their id.
    rest += other_columns(texts, pool)
    parts = [one for one in rest if len(one.labels) > 2 and not suggests(one.name, "variable", "session", "occasion")]
    return next(filter(_are_even, ([subject], *([subject, part] for part in parts))), [subject]), is_called


def _are_even(columns: list[Column]) -> bool:
    sizes = np.bincount(combined(columns))
    return bool(np.count_nonzero(sizes) >= 4 and sizes.max() > 1 and np.ptp(sizes[sizes > 0]) == 0)


def _as_factor(view: View, keys: list[Column], column: Column, ratings: list[Column]) -> dict[str, float] | None:
    """The roles of a column that parts most subjects' rows into groups which still have several, or None."""
    if (
        not ratings
        or len(column.labels) > 4 * MOST_QUESTIONS
        or suggests(column.name, "rater", "circumstance", "remark")
    ):
        return None
    whole, parts = np.bincount(combined(keys)), np.bincount(combined([*keys, column]))
    subjects, parted = np.count_nonzero(whole > 1), np.count_nonzero(parts) - np.count_nonzero(whole)
    if not 2 * min(parted, np.count_nonzero(parts > 1)) > subjects > 0:
        return None
    # A column on which a subject's rows agree was rated, or follows from the rating.
    follows = len(column.labels) == len(ratings[0].labels) and determines(combined(ratings[:1]), column)
    if follows or within(combined(keys), CellKeys.of(column)).value >= 0.05:
        return None
    raters = [one for one in other_columns(view.table.columns, keys) if suggests(one.name, "rater")]
    if raters:
        # Where a column that was left out names the raters, a factor must explain why they repeat.
        before, after = (
            key_set([*keys, max(raters, key=lambda one: len(one.labels)), *more]) for more in ([], [column])
        )
        if before.is_unique or after.repeats >= 0.75 * before.repeats:
            return None
    is_balanced = (
        np.count_nonzero(parts > 1) >= 0.95 * np.count_nonzero(whole >= 2 * len(column.labels)) * len(column.labels) > 0
    )
    for role in ("variable", "session"):
        if (
            suggests(column.name, role)
            and getattr(view.layout, role) is None
            and (raters or (is_balanced and role == "variable"))
        ):
            return {role: 0.0}
    is_designed = view.layout.rating is not None and (differs_by(column, ratings[:1]) or np.ptp(parts[parts > 0]) == 0)
    # It may also tell the rows apart together with a column that nobody took for the raters.
    sets = key_sets(
        candidates(other_columns(view.rest, [*keys, column, *ratings]), ()), [*keys, column], added=1, least=0
    )
    is_designed |= any(not one.repeats and one.is_evident() for one in sets)
    if not (raters or is_designed or suggests(column.name, "variable")):
        return None
    merits = role_merits(view, column, [*keys, column], ratings)
    return {role: merit for role, merit in merits.items() if role != "rater"} | {IGNORE: 0.3}
