"""How a reading takes each column, and what of that the user has to be told."""

from dataclasses import dataclass, replace

import numpy as np

from agreekit._util.text import count, listing, quote
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.ids import together
from agreekit.reading.design.rated import OF_THE_RATER, unfinished_in
from agreekit.reading.design.reading import Reading
from agreekit.reading.design.roles import differs_by
from agreekit.reading.design.sampling import sample_of
from agreekit.reading.layout import ROLES, Layout
from agreekit.reading.patterns import FIELDS
from agreekit.reading.remembered import Remembered
from agreekit.reading.shapes.placing import Placed, free_columns, length_column, placed_columns
from agreekit.reading.source import Sheet
from agreekit.reading.table import matching
from agreekit.reading.words import is_made_up, suggests

_NAMED = 60


@dataclass(frozen=True)
class ColumnRole:
    name: str
    role: str
    reason: str


def column_roles(reading: Reading, declared: Layout) -> list[ColumnRole]:
    table, layout = reading.sheet.table, reading.sheet.layout
    roles: dict[str, tuple[str, str]] = {}
    for role in ("cluster", "frequency", "start", "stop", "box", *reversed(ROLES)):
        if (names := getattr(layout, role)) is not None:
            given = f"named in `{role}`" if getattr(declared, role) is not None else ""
            for column in table.select(names):
                why = given or reading.reasons.get(column.name, "tells the rows apart")
                roles[column.name] = role, "has a different value in each row" if why == "ids" else why
    if length := length_column(table, layout):
        roles[length.name] = "length", "says how long the recording is"
    if layout.counts or layout.crosstab:
        roles |= {
            column.name: ("counts", reading.reasons.get(column.name, "part of the table"))
            for column in free_columns(table, layout)
        }
    else:
        for one in placed_columns(table, layout):
            roles[one.column.name] = (
                "rating",
                "; ".join(
                    filter(None, [_header_says(one), reading.reasons.get(one.column.name, "as the options say")])
                ),
            )
    return [
        ColumnRole(name, *roles.get(name, ("set aside", reading.reasons.get(name, "not named in the options"))))
        for name in table.names
    ]


def _header_says(one: Placed) -> str:
    parts = {part: getattr(one, part) for part in FIELDS if getattr(one, part) != Placed._field_defaults[part]}
    return ", ".join(f"{part} {quote(text)}" for part, text in parts.items()) if len(parts) > 1 else ""


def notices_of(reading: Reading, declared: Layout) -> list[Notice]:
    table, layout = reading.sheet.table, reading.sheet.layout
    if reading.shape == "export":
        return list(reading.notices)
    declared = layout if layout.remembered else declared
    found = []
    is_plain_join = (
        table.origin is not None
        and layout.rater == table.origin
        and not layout.ignore
        and len(layout.key_columns()) == 2
        and not layout.has_marks
    )
    if reading.options and (reading.shape != "wide" or layout.variable or layout.session) and not is_plain_join:
        found.append(note("reading", f"Read the table as {reading.description}."))
    aside: dict[str, list[str]] = {}
    groups = _groups_of_raters(reading, declared)
    # Whoever names the columns of ratings has said that the others hold none.
    is_picked = declared.rating or declared.subjects or (declared.raters and reading.shape == "wide")
    for name in () if is_picked else map(str, (layout.ignore or ())[len(declared.ignore or ()) :]):
        # A nameless empty column is only a trailing separator.
        if not (reading.reasons[name] == "empty" and is_made_up(name)) and name not in (*table.origins, *groups):
            aside.setdefault(reading.reasons[name], []).append(quote(name))
    if reading.shape in ("wide", "grid", "counts") and declared.subject is None and declared.raters is None:
        ids = [quote(name) for name in layout.subject or () if reading.reasons.get(str(name)) == "ids"]
        found += [note("subject-ids", f"The subjects' ids are in {listing(ids)}.")] if ids else []
    if aside:
        each = (f"{listing(names, most=_NAMED)} ({why})" for why, names in aside.items())
        found.append(note("columns-aside", f"Set aside {', '.join(each)}."))
    return [
        *found,
        *(
            note(
                "groups-of-raters",
                f"Set aside {quote(name)}, which sorts the raters into groups.",
                Remedy("For the agreement within each group, add", condition=name),
            )
            for name in groups
        ),
        *reading.notices,
        *_unmatched_ids(reading),
        *_if_unfinished_rows_count(reading),
        *_if_variables_are_pooled(reading, declared),
    ]


def _groups_of_raters(reading: Reading, declared: Layout) -> list[str]:
    """These need no question if they agree with each other, but may still be tasks that have raters of their own."""
    table, layout = reading.sheet.table, reading.sheet.layout
    return [
        name
        for name in map(str, (layout.ignore or ())[len(declared.ignore or ()) :])
        if reading.reasons.get(name) == OF_THE_RATER
        and len(table.find(name).labels) < len(table.find(str(layout.rater)).labels)
    ]


def _if_unfinished_rows_count(reading: Reading) -> list[Notice]:
    table, layout = reading.sheet.table, reading.sheet.layout
    for status in unfinished_in(table.columns, layout):
        if layout.counts or all(one.column.name != status.column for one in placed_columns(table, layout)):
            sentence = f"The rows whose {quote(status.column)} is {status.in_words} count like the others."
            leave = Remedy("To leave them out, add", where=status.where_left_out)
            keep = Remedy("If they should count, add", where=status.where_kept)
            return [warning("unfinished-rows", sentence, leave, keep)]
    return []


def _unmatched_ids(reading: Reading) -> list[Notice]:
    """A warning about ids that only one rater's file has, since those are often misspelled."""
    table, layout = reading.sheet.table, reading.sheet.layout
    if table.origin is None or layout.rater != table.origin or layout.subject is None:
        return []
    files = table.find(table.origin)
    subject = together([reading.sheet.spelling.ids(column, "subject", []) for column in table.select(layout.subject)])
    pairs = np.unique(np.stack([subject.codes, files.codes]).astype(np.int64)[:, subject.filled], axis=1)
    raters = np.bincount(pairs[0], minlength=len(subject.labels))
    shared = np.bincount(pairs[1], raters[pairs[0]] > 1, len(files.labels))
    if not shared.all():
        others, is_sheet = files.labels[shared > 0].tolist(), len(reading.sheet.files) == 1
        raise AgreementError(
            f"{quote(files.labels[shared.argmin()])} has no subject id in common with the other raters. Check the ids, "
            "name their column with `subject`, or leave that file or sheet out.",
            *([Remedy("To read the other sheets, use", sheet=others)] if is_sheet and len(others) > 1 else []),
        )
    if not len(lone := np.flatnonzero(raters == 1)):
        return []
    examples = listing(map(quote, subject.labels[lone[:6]]), len(lone))
    finding = f"Only one of the {len(files.labels)} raters has {count(len(lone), 'subject id')} ({examples})."
    # A misspelled id is alone in two files. If only one has such ids, the others rated a sample of its subjects.
    if len(np.unique(pairs[1][raters[pairs[0]] == 1])) == 1:
        return [note("unmatched-ids", finding)]
    return [warning("unmatched-ids", f"{finding} Check for misspelled ids.")]


def _if_variables_are_pooled(reading: Reading, declared: Layout) -> list[Notice]:
    """A warning if a part of the subject's id names unlike questions, since pooling those overstates agreement."""
    if len(declared.subject or ()) < 2 or reading.shape == "counts" or reading.sheet.layout.has_marks:
        return []
    table, layout = sample_of(reading.sheet.table), reading.sheet.layout
    part, *rest = sorted(table.select(layout.subject or ()), key=lambda column: len(column.labels))
    is_crossed = bool(rest) and together(rest).uses.mean() > 1.5 * together([part, *rest]).uses.mean()
    if not is_crossed or not differs_by(part, [one.column for one in placed_columns(table, layout)[:1]]):
        return []
    sentence = f"The ratings are spread very differently for each {quote(part.name)}, so pooling overstates agreement."
    apart = Remedy("To take each as a variable of its own, use", subject=[one.name for one in rest], variable=part.name)
    return [warning("pooled-variables", sentence, apart)]


def remembered_reading(sheet: Sheet, remembered: Remembered) -> Reading:
    """The reading that a study file states. Columns that it leaves out may be gone, and new ones may have come."""
    table, layout, says = sheet.table, sheet.layout, f"as {remembered.path.name} says"
    ignore = [name for name in layout.ignore or () if name not in remembered.ignored or matching(name, table.names)]
    layout, new = replace(layout, ignore=tuple(ignore) or None), []
    if not (layout.counts or layout.crosstab):
        known, raters = {*remembered.columns, *table.origins}, {None, *(remembered.raters or ())}
        unknown = [one for one in free_columns(table, layout) if one.name not in known]
        # A header that fits the pattern may still be a consensus, or a rater who has not begun.
        rated = {
            one.column.name
            for one in placed_columns(table, layout)
            if one.rater in raters or not suggests(str(one.rater), "summary", "reference")
        }
        aside = [
            one for one in unknown if one.name not in rated or not (one.filled_count or layout.blank_as is not None)
        ]
        new = [one.name for one in aside if one.filled_count and layout.subjects is None]
        layout = layout.adding(ignore=[one.name for one in aside] or None)
    sentence = f"Left out {count(len(new), 'column')} that {remembered.path.name} does not know ({listing(new)})."
    notices = (note("new-column", f"{sentence} If one holds ratings, add it there."),) if new else ()
    shapes = {
        "counts": layout.counts,
        "crosstab": layout.crosstab,
        "transposed": layout.raters_in_rows,
        "long": layout.rating,
    }
    shape = next((name for name, holds in shapes.items() if holds), "stated")
    return Reading(says, {}, replace(sheet, layout=layout), shape, dict.fromkeys(table.names, says), notices=notices)
