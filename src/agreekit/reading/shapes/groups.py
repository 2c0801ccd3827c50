"""Groups of subjects: by the values of some columns, by periods or cut points, or by a condition in `where`.

A `where` that picks a group of subjects keeps the scale of the whole, as each group under `by` does. Coefficients such
as Gwet's depend on the number of categories, so the two would otherwise give different values for the same subjects.
Other conditions pick a question or remove junk, and the labels of those rows are foreign.
"""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from agreekit._util.arrays import Bools, distinct_columns
from agreekit._util.text import listing, quote, show
from agreekit.data.labels import as_number, label_array
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note
from agreekit.reading.cells.ids import together
from agreekit.reading.cells.spelling import Spelling
from agreekit.reading.columns import Column, shared_scale
from agreekit.reading.rows.filters import Condition, numbers_of, with_every_row
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.source import Sheet
from agreekit.reading.table import ColumnName, Table
from agreekit.reading.words import suggests

# Stands for the rows that have no group. No name is empty.
NO_GROUP = ""
LEFT_OUT = "left out"
PERIODS: dict[str, Callable[[datetime.date], str]] = {
    "day": lambda date: f"{date:%Y-%m-%d}",
    "week": lambda date: "{}-W{:02}".format(*date.isocalendar()[:2]),
    "month": lambda date: f"{date:%Y-%m}",
    "quarter": lambda date: f"{date.year}-Q{(date.month + 2) // 3}",
    "year": lambda date: str(date.year),
}
_DATES_TRIED = 400
_YEAR_LAST = re.compile(r"\s*(\d\d?)([-/.])(\d\d?)\2\d\d")
_HAS_YEAR_AND_MORE = re.compile(r"\d{4}\D+\d|\d\D+\d{2,4}|[^\W\d]{3}.*\d{4}")


def column_and_rule(name: str, table: Table) -> tuple[str, str | list[float] | None]:
    """After a colon stands the period of a date, as in read_on:month, or the cut points of a number: size:10,20."""
    column, _, rule = name.rpartition(":")
    if not column or name in table.places:
        return name, None
    if rule.lower() in PERIODS:
        return column, rule.lower()
    cuts = [as_number(text.strip()) for text in rule.split(",")]
    return (name, None) if None in cuts else (column, sorted({cut for cut in cuts if cut is not None}))


def group_column(by: Sequence[str], spelling: Spelling, table: Table) -> Column:
    columns = []
    for name, rule in (column_and_rule(one, table) for one in by):
        if isinstance(rule, list):
            columns.append(_by_cuts(table.find(name), rule, spelling, table))
        else:
            column = spelling.as_labels(spelling.ids(table.find(name), "group", []))
            columns.append(column if rule is None else _by_period(column, rule))
    joined = together([_from_other_files(column, spelling, table) for column in columns])
    return Column(joined.name, joined.codes, label_array([*joined.labels.tolist(), NO_GROUP]))


def _from_other_files(column: Column, spelling: Spelling, table: Table) -> Column:
    """Where a rater's file lacks the column, its subjects are in the groups that the other files agree on."""
    if table.origin is None or not spelling.layout.subject or column.filled.all():
        return column
    file = table.find(table.origin).codes
    subject = spelling.joint_ids(table.select(spelling.layout.subject))
    known = np.full(len(subject.labels) + 1, len(column.labels))
    known[subject.codes[column.filled]] = column.codes[column.filled]
    if (known[subject.codes] != column.codes)[column.filled].any():
        return column
    return replace(column, codes=np.where(np.isin(file, file[column.filled]), column.codes, known[subject.codes]))


def in_reading_order(names: Sequence[str], by: Sequence[str], table: Table) -> list[str]:
    """The names sorted as people would: site 2 before site 10, and ranges from the lowest."""
    rules = (column_and_rule(one, table)[1] for one in by)
    ranks = {name: str(place) for rule in rules if isinstance(rule, list) for place, name in enumerate(_ranges(rule))}

    def key(name: str) -> list[str | int]:
        name = " / ".join(ranks.get(part, part) for part in name.split(" / ")).casefold()
        return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d{1,18})", name))]

    return sorted(names, key=key)


def _ranges(cuts: list[float]) -> list[str]:
    ends = list(map(show, cuts))
    return [f"under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends)), f"{ends[-1]} or more"]


def _by_cuts(column: Column, cuts: list[float], spelling: Spelling, table: Table) -> Column:
    numbers = numbers_of(column, spelling, "Cut points need")[column.codes]
    codes = np.where(np.isnan(numbers), len(cuts) + 1, np.searchsorted(cuts, numbers, side="right"))
    found = Column(column.name, codes, label_array(_ranges(cuts)))
    if parted_subjects(found, spelling, table):
        raise AgreementError(
            f"{quote(column.name)} differs between the rows of one subject, so cut points would part the very ratings "
            "that disagree. Use a column with one value for each subject, such as a reference or the raters' mean.",
            code="bad-option",
        )
    return found


def parted_subjects(groups: Column, spelling: Spelling, table: Table) -> int:
    """How many subjects have rows in several groups. Groups of raters part them by design, and count for none."""
    layout = spelling.layout
    unit = [name for role in ("subject", "facet", "session", "condition") for name in layout.columns_of(role)]

    def parted(keys: Sequence[ColumnName]) -> int:
        ids = spelling.joint_ids(table.select(keys)).codes[groups.filled]
        examples = distinct_columns(np.stack([ids, groups.codes[groups.filled]], dtype=np.int64))[0]
        return int(np.count_nonzero(np.bincount(ids[examples]) > 1))

    return parted(unit) if layout.subject and (layout.rater is None or parted(layout.columns_of("rater"))) else 0


def may_pick_subjects(sheet: Sheet) -> list[Condition]:
    """The conditions on columns that could name groups: not on ratings, raters, questions, states of work or ids."""
    table, layout = sheet.table, sheet.layout
    if not layout.where or layout.counts or layout.crosstab:
        return []
    placed = placed_columns(table, layout)
    if placed[0].subject is not None:
        return []
    keys = [name for role in ("rater", "variable", "session", "facet", "feature") for name in layout.columns_of(role)]
    taken = {column.name for column in (*table.select(keys), *(one.column for one in placed))}
    ids = table.select(layout.subject or ())

    def may_name_groups(condition: Condition) -> bool:
        column = table.find(condition.column)
        # One part of an id, such as a site, may name groups, and so may a range of ids.
        lists_ids = len(ids) == 1 and column is ids[0] and not condition.comparison
        return not (lists_ids or column.name in taken or suggests(column.name, "variable", "status"))

    return list(filter(may_name_groups, Condition.all_of(layout.where)))


def with_other_groups(sheet: Sheet) -> Sheet | None:
    """The sheet with the whole subjects that `where` left out, as the group `LEFT_OUT`. None if there are none."""
    if sheet.unfiltered is None or not (candidates := may_pick_subjects(sheet)):
        return None
    layout, spelling = sheet.layout, sheet.spelling
    table = with_every_row(sheet.unfiltered, spelling)
    conditions = Condition.all_of(layout.where)
    ids = table.select([*layout.columns_of("subject"), *layout.columns_of("condition")])
    subject = spelling.joint_ids(ids).codes if layout.subject else np.arange(table.rows)

    def picks_subjects(condition: Condition) -> bool:
        rows = _meeting([one for one in conditions if one != condition], spelling, table)
        kept = _meeting([condition], spelling, table)
        names_rows = table.find(condition.column).is_distinct and not condition.comparison
        return not (names_rows or np.isin(subject[rows & ~kept], subject[rows & kept]).any())

    picking = list(filter(picks_subjects, candidates))
    wider = table.take(_meeting([one for one in conditions if one not in picking], spelling, table))
    if wider.rows == sheet.table.rows:
        return None
    return replace(
        sheet, table=wider, unfiltered=None, with_empty_rows=None, groups_in=partial(_sides, picking, spelling)
    )


def _meeting(conditions: Sequence[Condition], spelling: Spelling, table: Table) -> Bools:
    rows = np.ones(table.rows, dtype=bool)
    for condition in conditions:
        rows &= condition.kept_rows(table, spelling)[0]
    return rows


def _sides(conditions: Sequence[Condition], spelling: Spelling, table: Table) -> Column:
    return Column("where", _meeting(conditions, spelling, table).view(np.uint8), label_array([LEFT_OUT, "kept"]))


def may_lack_labels(scale: Scale) -> bool:
    """Whether other subjects could add labels. A declared scale is whole, and measurements have no categories."""
    return not scale.declared and scale.kind in ("nominal", "ordinal", "sets")


def with_labels_of(ratings: Ratings, others: Scale) -> Ratings:
    """On a scale that also has the labels of the `others`, unless these share none or are of another kind."""
    own = ratings.scale
    is_new = own.places(others.labels) < 0
    if is_new.all() or not is_new.any():
        return ratings
    parts = [Column("", np.arange(len(labels)), labels) for labels in (own.labels, others.labels[is_new])]
    whole, (places, _) = shared_scale(parts)
    scale = replace(own, labels=whole.labels)
    if scale.kind != own.kind or (scale.numbers is None) != (own.numbers is None):
        return ratings
    sentence = (
        f"The scale includes {listing(map(quote, others.labels[is_new]), most=12)}, which only the subjects that "
        "`where` leaves out were given."
    )
    remedy = Remedy("If the scale is another, list it in", categories=...)
    return ratings.recoded(scale, places).noting([note("labels-of-left-out-rows", sentence, remedy)])


def holds_dates(column: Column) -> bool:
    try:
        _by_period(Column(column.name, np.arange(len(labels := column.labels[:_DATES_TRIED])), labels), "day")
    except AgreementError:
        return False
    return True


def _by_period(column: Column, period: str) -> Column:
    from dateutil.parser import parse

    labels = column.labels.tolist()
    day_first, found = _day_comes_first(column.name, labels), []
    for label in labels:
        try:
            if not isinstance(label, datetime.date):
                if not _HAS_YEAR_AND_MORE.search(str(label)):
                    raise ValueError
                first = day_first and bool(_YEAR_LAST.match(str(label)))
                label = parse(str(label), dayfirst=first, ignoretz=True, default=datetime.datetime(1, 1, 1))
        except (ValueError, OverflowError):
            raise AgreementError(
                f"{quote(label)} in the column {quote(column.name)} is not a date. Write dates as 2025-01-31."
            ) from None
        found.append(PERIODS[period](label))
    return column.relabelled(found)


def _day_comes_first(name: str, labels: list[object]) -> bool:
    dates = [found for label in labels if (found := _YEAR_LAST.match(str(label)))]
    first, second = (any(int(date[place]) > 12 for date in dates) for place in (1, 3))
    # Dates with points have the day first everywhere.
    if first == second and not (not first and all(date[2] == "." or date[1] == date[3] for date in dates)):
        raise AgreementError(
            f"In the column {quote(name)} it is not clear whether the day or the month comes first, as in "
            f"{quote(dates[0].string)}. Write dates as 2025-01-31."
        )
    return not second
