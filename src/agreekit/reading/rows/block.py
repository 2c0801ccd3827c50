"""The subjects' rows form one block. Rows at its edges that are unlike it are no ratings, unless the user says so."""

import re
from collections.abc import Iterable

import numpy as np

from agreekit._util.arrays import Bools
from agreekit._util.text import listing, quote, show
from agreekit.data.labels import loose_key
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, warning
from agreekit.messages.syntax import typed
from agreekit.reading.cells.numerals import rough_number
from agreekit.reading.rows.filters import Condition
from agreekit.reading.table import Table, name_key

_EDGE = 20
_STRAY_ROWS = "stray-rows"


def outside_the_block(table: Table, keep: Bools) -> tuple[Bools, Bools]:
    """Among the first rows and those past an empty one: which are plainly no subjects, and which may not be.

    Neither kind has an id like the others, or any of their labels. Hints have no id, and signatures fill few cells.
    """
    first, rows, strays, doubtful = table.columns[0], np.flatnonzero(keep), *np.zeros((2, table.rows), bool)
    if not table.named or len(table.columns) < 3 or len(rows) < 3:
        return strays, doubtful
    forms = [form_of(first.at(row)) for row in rows[1:-1][: 2 * _EDGE].tolist()]
    usual = max(forms, key=forms.count)
    has_form = 2 * forms.count(usual) > len(forms)
    end, top = rows[-_EDGE:], rows[:_EDGE]
    gaps = np.flatnonzero(np.diff(table.lines[end]) > 1)
    edges = [*top[: max(first.filled[top].argmax(), has_form)], *(end[gaps[0] + 1 :] if len(gaps) else ())]
    suspects = [row for row in map(int, edges) if not has_form or form_of(first.at(row)) != usual]
    if not suspects or 2 * len(suspects) > len(rows):
        return strays, doubtful
    ids, *body = table.take(keep & ~np.isin(np.arange(table.rows), suspects)).columns
    if 2 * len(ids.labels) <= len(ids.codes) and not ids.is_numeric:
        return strays, doubtful
    known = {loose_key(label) for column in body for label in column.labels.tolist()}
    for row in suspects:
        cells = [(own.at(row), other) for own, other in zip(table.columns[1:], body, strict=True) if own.filled[row]]
        is_new = all(
            loose_key(cell) not in known and not (other.has_numbers and np.isfinite(rough_number(cell)))
            for cell, other in cells
        )
        # Where each subject has text of its own, new text says nothing.
        if is_new and any(other.is_numeric or 0 < 2 * len(other.labels) <= len(other.codes) for _, other in cells):
            is_sparse = 2 * len(cells) <= sum(column.filled_count > 0 for column in body)
            (strays if not first.filled[row] or (is_sparse and has_form) else doubtful)[row] = True
    return strays, doubtful


def form_of(cell: object) -> str:
    """The same for ids that differ only in their numbers."""
    return "" if cell is None else re.sub(r"\d+", "0", show(cell))


def question_on(table: Table, doubtful: Bools) -> list[Notice]:
    """`require_answers` raises it, once the user's conditions are known."""
    if not doubtful.any():
        return []
    ids = table.columns[0]
    names = ids.cells(np.flatnonzero(doubtful))
    sentence = (
        f"It is not clear whether there are subjects in {table.where(doubtful)} ({listing(map(quote, names))}): no "
        "other row has such an id or such labels."
    )
    leave = Remedy("To leave them out, add", where=[f"{ids.name}!={typed(names)}"])
    return [warning(_STRAY_ROWS, sentence, leave, Remedy("If they are subjects, add", where=[f"{ids.name}=*"]))]


def require_answers(notices: tuple[Notice, ...], where: Iterable[str]) -> tuple[Notice, ...]:
    """The other notices. Any condition on the column of ids is an answer."""
    answered = {name_key(Condition.of(text).column) for text in where}
    for notice in notices:
        if (
            notice.code == _STRAY_ROWS
            and name_key(Condition.of(notice.remedies[1].options["where"][0]).column) not in answered
        ):
            raise AgreementError(notice.sentence, *notice.remedies, code=notice.code)
    return tuple(notice for notice in notices if notice.code != _STRAY_ROWS)
