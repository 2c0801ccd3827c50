"""Rows that are not subjects: empty rows, repeated headers, totals and footnotes.

The subjects' rows form one block. Rows at its edges that are unlike it are no ratings, unless the user says so.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from agreekit._util.arrays import Bools, Ints
from agreekit._util.text import listing, quote, show
from agreekit.data.labels import loose_key
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.messages.syntax import typed
from agreekit.reading.cells.numerals import rough_number
from agreekit.reading.columns import SAMPLED_LABELS, Column
from agreekit.reading.rows.filters import Condition, has_condition
from agreekit.reading.table import Table
from agreekit.reading.words import suggests

_LONGEST_FOOTER = 20
_WITHOUT_DIGITS = re.compile(r"\n([^\d\n]*+)(?=\n)")
_EDGE = 20
_STRAY_ROWS = "stray-rows"


def with_empty_rows(table: Table, lines: Ints) -> Table:
    """A file's rows with empty ones put back at these row numbers."""
    every = np.concatenate([table.lines, lines])
    order = np.argsort(every, kind="stable")
    columns = tuple(
        replace(column, codes=np.append(column.codes, np.full(len(lines), len(column.labels)))[order])
        for column in table.columns
    )
    return replace(table, columns=columns, lines=every[order], kept=None)


def subject_rows(table: Table, rename: Sequence[tuple[object, object]] = ()) -> tuple[Bools, list[Notice]]:
    """With a note for all other rows but the empty ones. A repeated header has the old names, and advice the new."""
    keep, findings = table.filled_rows.copy(), []
    if (headers := _repeats_header(table)) is not None:
        keep &= ~headers
        findings.append(f"Set aside {table.where(headers)}: the header again.")
    if (subtotals := _subtotals(table)) is not None and (subtotals := keep & subtotals).any():
        keep &= ~subtotals
        example = table.columns[0].at(int(subtotals.argmax()))
        findings.append(f"Set aside {table.where(subtotals)} ({quote(example)}): not a subject.")
    strays, doubtful = _outside_the_block(table, keep)
    if strays.any():
        keep &= ~strays
        example = next(column.at(strays.argmax().item()) for column in table.columns if column.filled[strays.argmax()])
        findings.append(f"Set aside {table.where(strays)} ({quote(example)}): no subject's id, and unlike the ratings.")
    rows = keep.nonzero()[0]
    first_junk = len(rows)
    while first_junk > max(1, len(rows) - _LONGEST_FOOTER) and _is_footer(table, keep, int(rows[first_junk - 1])):
        first_junk -= 1
        keep[rows[first_junk]] = False
    if first_junk < len(rows):
        example = next(column.at(rows[first_junk]) for column in table.columns if column.filled[rows[first_junk]])
        findings.append(f"Set aside {table.where(rows[first_junk:])} at the end ({quote(example)}): not a subject.")
    notices = [note("rows-aside", sentence) for sentence in findings]
    return keep, notices + _question_on(table.renamed(rename), doubtful & keep)


def _repeats_header(table: Table) -> Bools | None:
    same = None
    for column in table.columns if table.named and len(table.columns) > 1 else ():
        # Raters called A and B may well give the labels A and B.
        if column.labels.dtype != object or len(column.name) < 2 or column.name.isdecimal():
            return None
        own = np.append(column.labels == column.name, False)[column.codes]
        if not (same := own if same is None else same & own).any():
            return None
    return same


def _subtotals(table: Table) -> Bools | None:
    """Rows anywhere that have a word such as Total or N in a first column of numbered ids."""
    first = table.columns[0]
    if first.labels.dtype != object or 2 * len(first.labels) < table.rows or len(table.columns) < 3:
        return None
    texts = (label.replace("\n", " ") if isinstance(label, str) else "0" for label in first.labels)
    lines = first.as_lines or "\n".join(["", *texts, ""])
    words = _WITHOUT_DIGITS.findall(lines)
    if 2 * len(words) > len(first.labels) or not (totals := {word for word in words if suggests(word, "statistic")}):
        return None
    return np.array([line in totals for line in lines[1:].split("\n")])[first.codes]


def _is_footer(table: Table, keep: Bools, row: int) -> bool:
    texts = (column.at(row) for column in table.columns if column.labels.dtype.kind == "O")
    words = [cell for cell in texts if isinstance(cell, str) and np.isnan(rough_number(cell))]
    filled = [column for column in table.columns if column.codes.item(row) < len(column.labels)]
    if not words:
        return _sums_up(filled, keep, row)
    cells = [column.at(row) for column in filled]
    sparse = len(words) == len(cells) and 2 * len(cells) <= len(table.columns)
    after_gap = not keep[row - 1] or table.lines[row] - table.lines[row - 1] > 1
    prose = after_gap or any(" " in word.strip() or not word.strip()[0].isalnum() for word in words)
    titled = (
        cells[0] is words[0]
        and suggests(words[0], "summary", "statistic")
        and (len(words) == 1 or after_gap or "%" in words[-1])
    )
    if titled and words[0].strip().casefold() == "max":
        # Max may be a rater or a subject.
        titled = all(
            column.values()[row] == np.nanmax(column.values()[: row + 1][keep[: row + 1]])
            for column in filled[1:]
            if column.is_numeric
        )
    titled = titled or (len(words) == 1 and cells[0] is words[0] and _towers(filled[1:], keep, row))
    if not (titled or (sparse and prose and not _is_like_the_ids(filled[0], row, after_gap))):
        return False
    return not any(_occurs_above(table, word, row) for word in words[: 1 if titled else None])


def _is_like_the_ids(column: Column, row: int, after_gap: bool) -> bool:
    """Whether a cell goes on with a column of ids, as "doc 33" does. Then it is a subject that nobody ticked."""
    above = [str(column.at(place)) for place in np.flatnonzero(column.filled[:row])[-50:]]
    if 2 * len(set(above)) <= len(above):
        return False
    own, *forms = map(_form_of, (str(column.at(row)), *above))
    if 2 * len(set(forms)) <= len(forms):
        return own in forms
    return not after_gap and own[0].isalnum() and ":" not in own and 2 * sum(" " in form for form in forms) > len(forms)


def _towers(filled: list[Column], keep: Bools, row: int) -> bool:
    """Whether each number in the row is more than twice anything above it, as counts and totals are."""
    above = (np.nan_to_num(np.abs(column.values()[:row][keep[:row]])) for column in filled)
    return (
        len(filled) > 1
        and keep[:row].sum() >= 10
        and all(column.values()[row] > 2 * values.max() for column, values in zip(filled, above, strict=True))
    )


def _occurs_above(table: Table, word: str, row: int) -> bool:
    return any(
        np.append(column.labels == word, False)[column.codes[:row]].any()
        for column in table.columns
        if column.labels.dtype == object
    )


def _sums_up(filled: list[Column], keep: Bools, row: int) -> bool:
    """Whether an unlabelled row holds the columns' sums or means, in a way that ratings would not by chance."""
    if len(filled) < 2 or (subjects := np.count_nonzero(keep[:row])) < 5:
        return False
    # A sum stands out, and a mean is fractional, only as a number that its column does not have above.
    is_short = len(keep) <= SAMPLED_LABELS
    if is_short and all(column.uses.item(column.codes.item(row)) > len(keep) - subjects for column in filled):
        return False
    sums = means = True
    stands_out = fractional = False
    # Nearly always the first column settles it, and a column of ids is slow to read as numbers.
    for column in sorted(filled, key=lambda column: len(column.labels) > SAMPLED_LABELS):
        values = column.values()
        above, last = values[:row][keep[:row]], values[row]
        above = above[np.isfinite(above)]
        if not len(above):
            return False
        total = float(above.sum())
        sums &= bool(abs(last - total) <= 1e-9 * abs(total) < np.inf)
        off_mean = abs(last - total / len(above))
        means &= bool(off_mean <= 0.0051 and off_mean <= np.ptp(above) / 200)
        if not (sums or means):
            return False
        stands_out |= bool(last > 2 * above.max())
        fractional |= bool(last % 0.5 and not (above == last).any())
    return (sums and stands_out) or (means and fractional)


def _outside_the_block(table: Table, keep: Bools) -> tuple[Bools, Bools]:
    """Among the first rows and those past an empty one: which are plainly no subjects, and which may not be.

    Neither kind has an id like the others, or any of their labels. Hints have no id, and signatures fill few cells.
    """
    first, rows, strays, doubtful = table.columns[0], np.flatnonzero(keep), *np.zeros((2, table.rows), bool)
    if not table.named or len(table.columns) < 3 or len(rows) < 3:
        return strays, doubtful
    forms = [_form_of(first.at(row)) for row in rows[1:-1][: 2 * _EDGE].tolist()]
    usual = max(forms, key=forms.count)
    has_form = 2 * forms.count(usual) > len(forms)
    end, top = rows[-_EDGE:], rows[:_EDGE]
    gaps = np.flatnonzero(np.diff(table.lines[end]) > 1)
    leading = np.argmax([_form_of(first.at(row)) == usual for row in top.tolist()]) if has_form else 0
    edges = [*top[: max(first.filled[top].argmax(), leading)], *(end[gaps[0] + 1 :] if len(gaps) else ())]
    suspects = [row for row in map(int, edges) if not has_form or _form_of(first.at(row)) != usual]
    if not suspects or 2 * len(suspects) > len(rows):
        return strays, doubtful
    ids, *body = table.take(keep & ~np.isin(np.arange(table.rows), suspects)).columns
    if 0 < 2 * len(ids.labels) <= len(ids.codes) and not ids.is_numeric:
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


@lru_cache(maxsize=256, typed=True)
def _form_of(cell: object) -> str:
    """The same for ids that differ only in their numbers."""
    return "" if cell is None else re.sub(r"\d+", "0", show(cell))


def _question_on(table: Table, doubtful: Bools) -> list[Notice]:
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


def require_answers(notices: tuple[Notice, ...], where: Sequence[str]) -> tuple[Notice, ...]:
    """The other notices. Any condition on the column of ids is an answer."""
    for notice in (one for one in notices if one.code == _STRAY_ROWS):
        if not has_condition(where, Condition.of(notice.remedies[1].options["where"][0]).column):
            raise AgreementError(notice.sentence, *notice.remedies, code=notice.code)
    return tuple(notice for notice in notices if notice.code != _STRAY_ROWS)
