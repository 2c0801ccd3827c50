"""From a table and a layout that leaves nothing open, to a study. Nothing here guesses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import cast

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import stable_order
from agreekit._util.text import count, quote
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, warning
from agreekit.reading.columns import Column
from agreekit.reading.layout import Layout
from agreekit.reading.shapes.absent import with_absent_rows
from agreekit.reading.shapes.counts import from_counts
from agreekit.reading.shapes.crosstab import from_crosstab
from agreekit.reading.shapes.describing import answers_in, described
from agreekit.reading.shapes.design import design_in_words, factors_of
from agreekit.reading.shapes.groups import NO_GROUP, group_column, in_reading_order
from agreekit.reading.shapes.headers import fields_of
from agreekit.reading.shapes.keys import Keys, names_of
from agreekit.reading.shapes.named import checked_names
from agreekit.reading.shapes.placing import ONLY_VARIABLE, Placed, free_columns, placed_columns
from agreekit.reading.shapes.variable import Variable
from agreekit.reading.source import Sheet
from agreekit.reading.table import chosen, matching

Readers = dict[str, Callable[[Layout], Ratings]]


def study_of(sheet: Sheet, notices: Sequence[Notice] = ()) -> Study:
    """`notices` are what detection has to say."""
    given, sheet = sheet, sheet if sheet.layout.absent_as is None else with_absent_rows(sheet)
    layout, shared, design = sheet.layout, [*sheet.table.notices, *notices], None
    if layout.counts and layout.variable is not None:
        levels = _levels(sheet, shared)
        places = _level_of_each(sheet, levels)
        readers: Readers = {name: partial(_counts_of, sheet, levels, level) for name, level in places.items()}
    elif layout.counts or layout.crosstab:
        shape = from_counts if layout.counts else from_crosstab
        readers = {ONLY_VARIABLE: lambda own: shape(replace(sheet, layout=own))}
    else:
        readers, design = _variables(sheet, shared)

    origins = cache(partial(_files_of_raters, sheet))

    def read(name: str) -> Ratings:
        own = layout.for_variable(name, list(readers))
        ratings = replace(readers[name](own), design=design)
        if sheet.files or sheet.models:
            ratings = replace(ratings, sources=sheet.files, files_of_raters=origins(), models=sheet.models)
        return finished(ratings, own, shared)

    kept = kept_variables(list(readers), layout)
    covariates = tuple(column.name for column in sheet.table.select(layout.ignore or ()))
    return Study(
        {name: partial(read, name) for name in kept},
        tuple(shared),
        covariates,
        partial(_groups, given, notices),
        partial(described, sheet),
        lambda name: answers_in(_rows_of_variable(sheet, kept[0]), name),
        design,
        list(readers),
        conditions_of(sheet),
    )


def conditions_of(sheet: Sheet) -> tuple[str, ...]:
    names = [column.name for column in sheet.table.select(sheet.layout.condition or ())]
    return (*names, *{"condition"} & set(fields_of(sheet.layout.pattern or "{rater}")))


def _at_level(sheet: Sheet, levels: Column, level: int) -> Sheet:
    """The rows of one value in the column of variables, as a table of their own."""
    layout = replace(sheet.layout, variable=None).adding(ignore=levels.name)
    return replace(sheet, table=sheet.table.take(levels.codes == level), layout=layout)


def _counts_of(sheet: Sheet, levels: Column, level: int, layout: Layout) -> Ratings:
    return from_counts(_at_level(replace(sheet, layout=layout), levels, level))


def _rows_of_variable(sheet: Sheet, name: str) -> Sheet:
    if sheet.layout.variable is None:
        return sheet
    levels = _levels(sheet, [])
    return _at_level(sheet, levels, _level_of_each(sheet, levels)[name])


def _level_of_each(sheet: Sheet, levels: Column) -> dict[str, int]:
    """Counts have one variable for each level, as a table with one column of ratings has."""
    placed = [Placed(levels)] if sheet.layout.counts else placed_columns(sheet.table, sheet.layout)
    found = by_variable(placed, names_of(levels.labels))
    return {name: level for name, (level, _) in found.items() if level is not None}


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
    if layout.remembered is not None:
        ratings = layout.remembered.applied(ratings, layout.categories is not None or layout.scale == "measurement")
    return replace(ratings, notices=(*shared, *ratings.notices), read_with=layout.as_options())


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


def _variables(sheet: Sheet, notices: list[Notice]) -> tuple[Readers, str]:
    """And the design in words."""
    table, layout = sheet.table, sheet.layout
    placed = placed_columns(table, layout)
    notices += checked_names(placed, sheet)
    keys = Keys.of(sheet, notices)
    levels = None if layout.variable is None else _levels(sheet, notices)
    variables = by_variable(placed, None if levels is None else names_of(levels.labels))

    @cache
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

    design = design_in_words(factors_of(sheet, placed), sheet, keys.subject if layout.subject else None)
    return {name: partial(read, name) for name in variables}, design


def _levels(sheet: Sheet, notices: list[Notice]) -> Column:
    """The column that names each row's variable."""
    assert sheet.layout.variable is not None
    column = sheet.spelling.ids(sheet.table.find(sheet.layout.variable), "variable", notices)
    if not column.filled.all():
        rows = count((~column.filled).sum(), "row")
        notices.append(warning("ids-missing", f"Left out {rows} without a variable in {quote(column.name)}."))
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
        group: Study(
            {variable: partial(read, group, variable) for variable in whole},
            notices,
            design=whole.design,
            conditions=whole.conditions,
        )
        for group in in_reading_order(names)
    }
