"""Checks on the raters and the labels that the options name."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from agreekit._util.text import listing, quote, show, unknown
from agreekit.data.labels import loose_key
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.lists import with_lists
from agreekit.reading.columns import Column
from agreekit.reading.shapes.placing import Placed, raters_are_columns
from agreekit.reading.source import Sheet
from agreekit.reading.table import chosen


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
    for label in (*(new for _, new in layout.recode), *layout.blank_labels):
        unused.pop(loose_key(label), None)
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
        # Of two rules for one label, the last counts.
        last = {spelling.key(old): (old, new) for old, new in layout.recode}.values()
        pairs = (f"{quote(old)} as {'a gap' if new in ('', None) else quote(new)}" for old, new in last)
        notices.append(note("recoded", f"Recoded {listing(pairs, most=12)}, in any variable where it stands."))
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
