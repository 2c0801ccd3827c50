"""Tables of counts: a row per subject, a column per category."""

from dataclasses import replace

import numpy as np

from agreekit._util.arrays import code_type
from agreekit._util.text import quote
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.reading.shapes.count_cells import NOT_FOR_TALLIES, counts_in, scale_of_headers
from agreekit.reading.shapes.keys import Keys
from agreekit.reading.shapes.placing import free_columns
from agreekit.reading.shapes.wide import with_row_clusters
from agreekit.reading.source import Sheet


def from_counts(sheet: Sheet) -> Ratings:
    table, layout = sheet.table, sheet.layout
    layout.refuse("counts", "raters", "rating", advice="Leave it out, and name the columns without counts in `ignore`.")
    layout.refuse("counts", *NOT_FOR_TALLIES, "crosstab")
    notices: list[Notice] = []
    columns, keys = free_columns(table, layout), Keys.of(sheet, notices)
    counts = counts_in(columns, sheet)
    scale, places = scale_of_headers([[column.name for column in columns]] if table.named else None, len(columns))
    subject = keys.subject
    if subject is not None and not (subject.is_distinct and subject.filled.all()):
        if layout.subject is not None:
            raise AgreementError(
                f"In counts each subject has one row, but the ids in {quote(subject.name)} repeat or are missing."
            )
        subject = None
    identity = Subjects(None if subject is None else subject.labels[subject.codes], kept=table.kept_rows())
    store = Store.from_counts(counts.astype(code_type(int(counts.max(initial=0))))[np.argsort(places[0])])
    ratings = with_row_clusters(Ratings((store,), scale, identity), keys)
    if layout.frequency is not None:
        ratings = ratings.with_frequencies(
            counts_in([table.find(layout.frequency)], sheet)[0][store.sizes > 0].astype(float)
        )
    return replace(ratings, notices=tuple(notices))
