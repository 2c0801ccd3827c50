"""From a table and a layout that leaves nothing open, to a study. Nothing here guesses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any, cast

import numpy as np

from agreekit import limits
from agreekit.arrays import stable_order
from agreekit.data.labels import loose_key
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.errors import AgreementError
from agreekit.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.lists import with_lists
from agreekit.reading.columns import Column
from agreekit.reading.layout import Layout
from agreekit.reading.shapes.counts import from_counts
from agreekit.reading.shapes.crosstab import from_crosstab
from agreekit.reading.shapes.describing import answers_in, described
from agreekit.reading.shapes.groups import NO_GROUP, group_column, in_reading_order
from agreekit.reading.shapes.keys import Keys, names_of
from agreekit.reading.shapes.placing import ONLY_VARIABLE, Placed, free_columns, placed_columns, raters_are_columns
from agreekit.reading.shapes.variable import Variable
from agreekit.reading.source import Sheet
from agreekit.reading.table import chosen, matching
from agreekit.records import Once
from agreekit.text import count, listing, quote, show, unknown

Readers = dict[str, Callable[[Layout], Ratings]]


def study_of(sheet: Sheet, notices: Sequence[Notice] = ()) -> Study:
    """`notices` are what detection has to say."""
    layout, shared = sheet.layout, [*sheet.table.notices, *notices]
    if layout.counts or layout.crosstab:
        shape = from_counts if layout.counts else from_crosstab
        readers: Readers = {ONLY_VARIABLE: lambda own: shape(replace(sheet, layout=own))}
    else:
        readers = _variables(sheet, shared)

    origins = Once(partial(_files_of_raters, sheet))

    def read(name: str) -> Ratings:
        own = layout.for_variable(name, list(readers))
        ratings = readers[name](own)
        if sheet.files or sheet.models:
            ratings = replace(ratings, sources=sheet.files, files_of_raters=origins(), models=sheet.models)
        return finished(ratings, own, shared)

    kept = kept_variables(list(readers), layout)
    covariates = tuple(column.name for column in sheet.table.select(layout.ignore or ()))
    return Study(
        {name: partial(read, name) for name in kept},
        tuple(shared),
        covariates,
        partial(_groups, sheet, notices),
        partial(described, sheet),
        partial(answers_in, sheet),
    )


def _files_of_raters(sheet: Sheet) -> tuple[tuple[str, str], ...]:
    table, layout = sheet.table, sheet.layout
    if table.origin is None or len(sheet.files) < 2:
        return ()
    origin = table.find(table.origin)
    files = names_of(origin.labels)
    if layout.rater is None:
        placed = (one for one in placed_columns(table, layout) if one.rater is not None)
        return tuple((str(one.rater), files[at]) for one in placed for at in np.unique(origin.codes[one.column.filled]))
    raters = sheet.spelling.ids(table.find(layout.rater), "rater", [])
    names, pairs = (
        names_of(raters.labels),
        np.unique((raters.codes.astype(np.int64) * len(files) + origin.codes)[raters.filled]),
    )
    return tuple((names[pair // len(files)], files[pair % len(files)]) for pair in pairs.tolist())


def kept_variables(names: list[str], layout: Layout) -> list[str]:
    layout.for_variable(names[0], names)
    if layout.only is None:
        return names
    if len(layout.only) > 1 and (whole := matching(",".join(map(str, layout.only)), names)):
        # The command has cut one name at its commas.
        return [names[whole[0]]]
    return [name for name, kept in zip(names, chosen(layout.only, names, "variable"), strict=True) if kept]


def finished(ratings: Ratings, layout: Layout, shared: Sequence[Notice]) -> Ratings:
    """On the scale that the user declared, with the study's notices before the variable's own."""
    if layout.categories is not None:
        ratings = replace(ratings, taken_for_gaps=frozenset()).on_scale(layout.categories)
    if layout.scale == "measurement" and ratings.scale.numbers is None and ratings.scale.values is None:
        raise AgreementError(
            f"Measurements are numbers, but the ratings are {ratings.scale.describe()}. Correct `scale`."
        )
    if layout.scale is not None:
        ratings = replace(ratings, scale=replace(ratings.scale, stated_kind=layout.scale))
    return replace(ratings, notices=(*shared, *ratings.notices)) if shared else ratings


def by_variable(placed: Sequence[Placed], levels: Sequence[str] | None) -> dict[str, tuple[int | None, list[Placed]]]:
    """Each variable's columns, and its place among the `levels` of a column that names variables."""
    groups: dict[str, list[Placed]] = {}
    for one in placed:
        groups.setdefault(one.variable, []).append(one)
    if levels is None:
        return {name: (None, group) for name, group in groups.items()}
    limits.require(len(levels) * len(groups), limits.VARIABLES, "variables", "Check the column given as `variable`.")
    return {
        level if len(groups) == 1 else f"{level} {name}": (place, group)
        for place, level in enumerate(levels)
        for name, group in groups.items()
    }


def _variables(sheet: Sheet, notices: list[Notice]) -> Readers:
    table, layout = sheet.table, sheet.layout
    placed = placed_columns(table, layout)
    notices += checked_names(placed, sheet)
    keys = Keys.of(sheet, notices)
    levels = (
        None if layout.variable is None else _ids_with_rows(sheet, table.find(layout.variable), "variable", notices)
    )
    variables = by_variable(placed, None if levels is None else names_of(levels.labels))

    @Once
    def rows_by_level() -> list[np.ndarray]:
        assert levels is not None
        return np.split(stable_order(levels.codes), np.cumsum(levels.uses))

    def read(name: str, own: Layout) -> Ratings:
        level, columns = variables[name]
        variable = Variable(replace(sheet, layout=own), keys, columns, name if len(variables) > 1 else None)
        if level is not None:
            rows = rows_by_level()[level]
            needed = {id(column) for column in free_columns(table, layout)}
            narrow = replace(table, columns=tuple(column for column in table.columns if id(column) not in needed))
            columns = [replace(one, column=one.column.take(rows)) for one in columns]
            variable = Variable(
                replace(variable.sheet, table=narrow.take(rows)), keys.take(rows), columns, variable.name
            )
        return variable.ratings()

    return {name: partial(read, name) for name in variables}


def checked_names(
    placed: Sequence[Placed], sheet: Sheet, whole: Callable[[Column], Column] | None = None
) -> list[Notice]:
    """A rater or label that the options name and the table lacks is probably misspelled.

    If the columns are samples, `whole` gives one with all its labels.
    """
    layout, spelling = sheet.layout, sheet.spelling
    if layout.raters is not None and placed[0].rater is not None and not raters_are_columns(layout):
        chosen(layout.raters, list(dict.fromkeys(str(one.rater) for one in placed)), "rater")
    if not (layout.recode or layout.missing):
        return []
    wanted = {spelling.key(old) for old, _ in layout.recode}
    labels: dict[Any, str] = {}
    unused = {loose_key(code): code for code in layout.gap_codes}
    for _, new in layout.recode:
        unused.pop(loose_key(new), None)
    columns = [one.column for one in placed]
    for column in chain(columns, map(whole, columns) if whole else ()):
        if not unused and wanted <= labels.keys():
            break
        found = (with_lists(column) if sheet.typed else column).labels.tolist()
        found += [part for label in found for part in spelling.parts(label)]
        labels |= {spelling.key(label): show(label) for label in found}
        if column.scale is not None and column.scale.values is not None:
            found += column.scale.values.tolist()
        for label in found:
            unused.pop(loose_key(label), None)
    for old, _ in layout.recode:
        if spelling.key(old) not in labels:
            raise AgreementError(unknown("label to recode called", old, labels.values()))
    notices = []
    if layout.recode:
        pairs = (f"{quote(old)} as {'a gap' if new in ('', None) else quote(new)}" for old, new in layout.recode)
        notices.append(note("recoded", f"Recoded {listing(pairs, most=12)}."))
    notices += _gap_codes_among_labels(columns, sheet)
    if meant := next((code for code in unused.values() if isinstance(code, str) and "=" in code), None):
        raise AgreementError(
            f"`missing` lists {quote(meant)}, which no rater gave. If it is for a variable whose name holds =, write "
            "the start of that name and *, as in pain*=99.",
            code="bad-option",
        )
    if codes := [quote(code) for code in unused.values() if code not in ("", None) and code == code]:
        notices.append(note("unused-missing", f"`missing` lists {listing(codes)}, which no rater gave."))
    return notices


def _gap_codes_among_labels(columns: Sequence[Column], sheet: Sheet) -> list[Notice]:
    """A gap is a whole rating that is missing, so it cannot be one member of a set or one marked object."""
    codes = {loose_key(code): code for code in sheet.layout.gap_codes}
    for old, _ in sheet.layout.recode:
        codes.pop(loose_key(old), None)
    if not codes:
        return []
    texts = (with_lists(column) if sheet.typed else column for column in columns if column.labels.dtype == object)
    cells = (label for column in texts for label in column.labels if loose_key(label) not in codes)
    inside = {loose_key(part) for label in cells for part in sheet.spelling.parts(label)} & codes.keys()
    if not (found := [code for key, code in codes.items() if key in inside]):
        return []
    sentence = f"`missing` marks whole ratings as gaps, so {listing(map(quote, found))} still counts inside a rating."
    return [warning("gap-code-inside", sentence, Remedy("To drop it there, use", recode=dict.fromkeys(found, "")))]


def _ids_with_rows(sheet: Sheet, column: Column, what: str, notices: list[Notice]) -> Column:
    column = sheet.spelling.ids(column, what, notices)
    if not column.filled.all():
        rows = count((~column.filled).sum(), "row")
        notices.append(warning("ids-missing", f"Left out {rows} without a {what} in {quote(column.name)}."))
    if not len(column.labels):
        raise AgreementError(f"The column {quote(column.name)} is empty.")
    return column


def _groups(sheet: Sheet, found: Sequence[Notice], by: tuple[str, ...]) -> dict[str, Study]:
    """Each variable is read once, as a whole, so that its groups share one reading and one scale."""
    groups_in = partial(group_column, by, sheet.spelling)
    column = groups_in(sheet.table)
    names = [name for name, used in zip(names_of(column.labels), column.uses, strict=True) if used and name != NO_GROUP]
    if not names:
        raise AgreementError(f"The column {quote(column.name)} is empty.")
    limits.require(len(names), limits.GROUPS, "groups", "Pick a column with fewer values.")
    whole = study_of(replace(sheet, groups_in=groups_in), found)
    lacking = f"The groups leave out {count(column.uses[-1], 'row')} with no value in {quote(column.name)}."
    notices = (*whole.notices, *[warning("no-group", lacking)] * bool(column.uses[-1]))
    split = cache(lambda variable: whole[variable].split())

    def read(group: str, variable: str) -> Ratings:
        if (ratings := split(variable).get(group)) is None:
            raise AgreementError("This group has no ratings.", code="empty-group")
        return cast(Ratings, ratings)

    return {
        group: Study({variable: partial(read, group, variable) for variable in whole}, notices)
        for group in in_reading_order(names)
    }
