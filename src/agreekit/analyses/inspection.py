"""How a table is read, and what else it could be."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from agreekit.errors import AgreementError
from agreekit.exports import Exportable
from agreekit.findings import Report, Table
from agreekit.notices import Notice, worded
from agreekit.reading.api import Expected, source_of
from agreekit.reading.detect import NO_READING, OFFERED, UNCLEAR, Detector, answers
from agreekit.reading.detect.account import ColumnRole, column_roles, notices_of
from agreekit.reading.detect.reading import Reading
from agreekit.reading.layout import Layout
from agreekit.syntax import IN_PYTHON, Syntax, arguments


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(Exportable):
    """If `settled`, the first of the `readings` goes ahead with no further option. `columns` describes that one."""

    settled: bool
    readings: tuple[Reading, ...]
    columns: tuple[ColumnRole, ...]
    notices: tuple[Notice, ...]
    sources: tuple[Path, ...]

    def to_report(self, syntax: Syntax = IN_PYTHON) -> Report:
        columns = Table(
            ("name", "role", "reason"), [(one.name, one.role, worded(one.reason, syntax)) for one in self.columns]
        )
        readings = Table(
            ("description", "options"), [(one.description, syntax.options(one.options)) for one in self.readings]
        )
        if self.settled:
            facts = {"Settled": "yes", "Reading": self.readings[0].description}
        else:
            facts = {"Settled": "no; choose a reading by its options" if self.readings else "no; no reading fits"}
            facts |= {"Columns": "as the first reading takes them"} if self.readings else {}

        def values() -> dict[str, Any]:
            listed = [
                {"description": one.description, "options": arguments(one.options), "doubts": one.doubts}
                for one in self.readings
            ]
            return {"settled": self.settled, "readings": listed, "columns": columns.records()}

        # The options have to stay whole to be pasted, so they stand among the notices and not in a table on screen.
        return Report(
            facts,
            {"columns": columns, "readings": readings},
            self.notices,
            [columns] * bool(self.columns),
            values,
            self.sources,
        )


def inspect(source: Any, **options: Any) -> Inspection:
    """Show how each column of a table is taken and why. It takes what `read_study` takes.

    Returns:
        An `Inspection`. An unclear table is no error here: `settled` is then False, and each of the `readings` has a
        `description` and the `options` that choose it.

    Example:
        >>> import agreekit as ak
        >>> found = ak.inspect(ak.EXAMPLE)
        >>> found.settled, found.columns[0].role
        (True, 'subject')
    """
    return inspection_of(source, Layout().adding(**options))


def inspection_of(data: Any, layout: Layout) -> Inspection:
    source = source_of(data, layout, scan_large=True)
    detector, notices = Detector(source, Expected()), []
    try:
        reading = detector.settled(layout, tried=True)
    except AgreementError as error:
        if not (answers(error.notice) or error.notice.code in (UNCLEAR, NO_READING)):
            raise
        readings = tuple(islice(detector.completions(layout, {}), OFFERED))
        # The readings take each sheet for a rater, and their doubts would hide that a sheet can be picked.
        cause = error.notice if error.notice.code == "several-sheets" else detector.choice(layout, readings)
        settled, notices = False, [replace(cause, severity="warning")]
    else:
        settled, readings, notices = True, (reading,), [*reading.sheet.table.notices, *notices_of(reading, layout)]
    is_unread = notices and notices[0].code == "several-sheets"
    columns = column_roles(readings[0], layout) if readings else [] if is_unread else detector.plain_columns(layout)
    return Inspection(settled, readings, tuple(columns), tuple(notices), source.files or ())
