"""Ids such as day1_case3 may hide a factor.

A session shows in that a case is rated alike under each level, and a variable in that each level has its own labels.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreekit._util.arrays import Ints
from agreekit._util.text import quote
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.keys import combined, is_crossed
from agreekit.reading.design.likeness import CellKeys, unlike, within
from agreekit.reading.design.reading import OFFERED, Reading, View
from agreekit.reading.design.roles import MOST_QUESTIONS
from agreekit.reading.rows.parts import split_column
from agreekit.reading.shapes.placing import placed_columns

_COMPARED = 3


def with_id_parts(view: View, found: list[Reading]) -> list[Reading]:
    if not found or (ids := _guessed_ids(view, found[0])) is None:
        return found
    rows = np.unique(ids.codes, return_index=True)[1][: len(ids.labels)]
    parts = [part for part in split_column(ids.take(rows)) if len(part.labels) > 1]
    if len(parts) < 2 or not (factors := _factors_among(parts)):
        return found
    placed = sorted(placed_columns(view.table, found[0].sheet.layout), key=lambda one: -one.column.filled_count)
    rated = [one.column.take(rows) for one in placed[:_COMPARED]]
    if not any(_is_a_factor(part, cases, rated) for part, cases in factors):
        return found
    doubt = f"the ids in {quote(ids.name)} have parts, and one of these may be a factor of its own"
    whole = replace(found[0], options={"subject": ids.name, **found[0].options})
    subject = [part.name for part in other_columns(parts, (part for part, _ in factors))]
    apart = [one for one in view.again(split=ids.name, subject=subject or None) if one.shape == whole.shape]
    # The whole ids come second, since a part is often only the subject's class, as in cat_1 and dog_1.
    return [one.doubted(doubt) for one in (apart[0], whole, *apart[1 : OFFERED - 1], *found[1:])] if apart else found


def _is_a_factor(part: Column, cases: Ints, rated: Sequence[Column]) -> bool:
    first, *others = ([column.take(part.codes == level) for column in rated] for level in range(len(part.labels)))
    has_own_labels = any(all(map(unlike, first, other)) for other in others)
    return has_own_labels or within(cases, CellKeys.of(rated[0])).exceeds(0, 2.5)


def _guessed_ids(view: View, reading: Reading) -> Column | None:
    """The one column of text that names the subjects, unless the user has said how they relate."""
    given, layout = view.layout, reading.sheet.layout
    is_stated = given.subject or given.split or given.cluster or view.expected.wide
    is_changed = layout.explode or layout.fill_down or layout.join
    if is_stated or is_changed or reading.shape not in ("wide", "grid", "long") or len(layout.subject or ()) > 1:
        return None
    ids = view.as_ids(view.table.find(layout.subject[0])) if layout.subject else view.table.index
    return ids if ids is not None and ids.labels.dtype == object and not ids.is_numeric else None


def _factors_among(parts: Sequence[Column]) -> list[tuple[Column, Ints]]:
    """The parts with a few levels that most cases come with, each with the cases that the other parts name."""
    few = ((part, combined(other_columns(parts, [part]))) for part in parts if len(part.labels) <= MOST_QUESTIONS)
    return [
        (part, cases) for part, cases in few if len(part.labels) < len(np.unique(cases)) and is_crossed(cases, part)
    ]
