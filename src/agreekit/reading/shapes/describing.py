"""What the other columns of a table say about each subject."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit._util.text import quote, show
from agreekit.data.labels import loose_key
from agreekit.data.ratings import Ratings
from agreekit.data.study import Description
from agreekit.messages.errors import AgreementError
from agreekit.reading.shapes.keys import Keys
from agreekit.reading.shapes.placing import placed_columns
from agreekit.reading.shapes.variable import Variable
from agreekit.reading.source import Sheet


def answers_in(sheet: Sheet, name: str) -> Ratings:
    """One column in the place of the ratings, so that its gaps, spellings and sets are read as theirs are."""
    layout = sheet.layout
    if layout.raters_in_rows or layout.crosstab:
        raise AgreementError(f"The rows of this table are not subjects, so {quote(name)} cannot hold their labels.")
    column = (sheet.table.find(name).name,)
    # An empty cell here is an answer that nobody knows, whatever it means among the ratings.
    layout = replace(layout, pattern=None, ignore=None, blank_as=None, counts=False)
    layout = replace(layout, rating=column) if layout.rating else replace(layout, raters=column)
    old, new = ({loose_key(pair[side]) for pair in layout.recode} for side in (0, 1))
    if old != new and new.issuperset(map(loose_key, sheet.table.find(name).labels.tolist())):
        # Grades from 1 to 5 may be recoded to match a truth of 0 and 1, whose 1 must then stay.
        layout = replace(layout, recode=())
    own = replace(sheet, layout=layout)
    return Variable(own, Keys.of(own, []), placed_columns(sheet.table, layout), None).ratings()


def described(sheet: Sheet, names: Sequence[str]) -> Description:
    """These columns' values for each subject. Where its rows differ, it gets each of their values once."""
    table = sheet.table
    if sheet.layout.raters_in_rows or sheet.layout.crosstab:
        raise AgreementError(
            "The rows of this table are not subjects, so no column describes one. Leave out `columns`."
        )
    columns, subject = table.select(list(names)), Keys.of(sheet, []).subject
    places = np.flatnonzero(table.kept_rows())
    found: dict[str, list[dict[str, None]]] = {}
    for row, line in enumerate(table.lines.tolist()):
        if subject is None:
            # A row without an id goes by its place in a plain grid, and by its line where there are sessions.
            ids = [f"#{places[row] + 1}", str(line)]
        else:
            ids = [show(subject.at(row)) if subject.filled[row] else f"(row {line})"]
        for name in ids:
            for values, column in zip(found.setdefault(name, [{} for _ in columns]), columns, strict=True):
                if column.filled[row]:
                    values[show(column.at(row))] = None
    by_subject = {name: tuple("; ".join(values) or None for values in own) for name, own in found.items()}
    return Description(tuple(column.name for column in columns), by_subject)
