"""The rows that a table leaves out where it lists only the codes that were applied."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit._util.arrays import distinct_columns
from agreekit._util.text import count, quote
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import note
from agreekit.reading.columns import stacked
from agreekit.reading.formats.series import column_of
from agreekit.reading.rows.filters import Condition, with_every_row
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.source import Sheet
from agreekit.reading.table import ColumnName, require_cells


def with_absent_rows(sheet: Sheet) -> Sheet:
    """The table with a row for each rater and variable on every subject that has a row."""
    table, layout = sheet.table, sheet.layout
    if layout.subject is None or (layout.rater is None and layout.variable is None):
        raise AgreementError("`absent_as` takes a table with a `subject`, and a column for the `rater` or `variable`.")
    units = [name for role in ("subject", "session", "condition", "facet") for name in layout.columns_of(role)]
    _refuse_holes(sheet, units)
    axes = [
        table.select(names) for names in (units, layout.columns_of("rater"), layout.columns_of("variable")) if names
    ]
    keys = [[sheet.spelling.ids(column, "", []) for column in columns] for columns in axes]
    rows = np.flatnonzero(np.all([column.filled for columns in keys for column in columns], axis=0))
    found = [distinct_columns(np.array([column.codes[rows] for column in own], dtype=np.int64)) for own in keys]
    shape = [len(example) for example, _ in found]
    require_cells(math.prod(shape) * len(table.columns))
    is_absent = np.ones(shape, dtype=bool)
    is_absent[tuple(level for _, level in found)] = False
    # An added row copies its subject's other columns, and each key from a row that has that level.
    sources = [
        np.append(np.arange(table.rows), rows[own[0][level]])
        for own, level in zip(found, is_absent.nonzero(), strict=True)
    ]
    whole, added = table.at(sources[0]), int(is_absent.sum())
    changed = [column.take(own) for columns, own in zip(axes, sources, strict=True) for column in columns]
    for one in placed_columns(table, layout):
        absent = column_of(one.column.name, [layout.absent_as]).take(np.zeros(added, dtype=np.intp))
        changed.append(replace(stacked([one.column, absent]), name=one.column.name))
    sentence = f"Read {count(added, 'combination')} with no row as {quote(layout.absent_as)}."
    return replace(sheet, table=replace(whole.with_columns(changed), kept=None).noting(note("absent", sentence)))


def _refuse_holes(sheet: Sheet, units: Sequence[ColumnName]) -> None:
    """Raise if a row that `where` left out would come back as absent, because its subject and rater remain."""
    if sheet.unfiltered is None or not sheet.layout.where:
        return
    table = with_every_row(sheet.unfiltered, sheet.spelling)
    wholes = [table.select(names) for names in (units, sheet.layout.columns_of("rater")) if names]
    for condition in Condition.all_of(sheet.layout.where):
        kept, _ = condition.kept_rows(table, sheet.spelling)
        groups = (sheet.spelling.joint_ids(own).codes for own in wholes)
        if all(np.isin(group[~kept], group[kept]).any() for group in groups):
            raise AgreementError(
                f"The rows that {condition.text} leaves out would count as {quote(sheet.layout.absent_as)}. With "
                "`absent_as`, leave out only whole subjects or whole raters, and pick variables with `only`.",
                code="absent-or-left-out",
            )
