"""What the screens need to know about the files under the present input options."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from agreekit._util.text import show
from agreekit.analyses.inspection import Inspection, inspection_of
from agreekit.app.choices import Choices
from agreekit.app.tab import Tab
from agreekit.data.ratings import Ratings
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice
from agreekit.reading.api import as_ratings
from agreekit.reading.formats.paths import WORKBOOKS
from agreekit.reading.layout import FILE_OPTIONS, Layout
from agreekit.reading.source import Source
from agreekit.reading.table import Table

_TOP_ROWS = 6


@dataclass(frozen=True)
class Overview:
    """Each part is filled in as far as the reading gets. `problem` says what stopped it."""

    sheets: list[str] = field(default_factory=list)
    top: dict[str, list[str]] = field(default_factory=dict)
    rows: int = 0
    inspection: Inspection | None = None
    variables: dict[str, Ratings | Notice] = field(default_factory=dict)
    covariates: tuple[str, ...] = ()
    problem: Notice | None = None


def overview_of(tab: Tab) -> Overview:
    choices = tab.choices
    return tab.result(("overview", choices.files, choices.reading), lambda: _read(tab, choices))


def _read(tab: Tab, choices: Choices) -> Overview:
    found, source = Overview(), Source.of_files(list(choices.files))
    if len(choices.files) == 1 and choices.files[0].suffix.lower() in WORKBOOKS:
        from agreekit.reading.formats.workbook import visible_sheets

        # A workbook that cannot be opened is reported below.
        with suppress(AgreementError):
            found = Overview(visible_sheets(choices.files[0].read_bytes()))
    # The sheet has to be on screen even when a role is wrong, since that is where the role is put right.
    with suppress(AgreementError):
        opening = {name: value for name, value in choices.reading.items() if name in FILE_OPTIONS}
        found = _with_top(found, source.sheet(Layout().adding(**opening)).table)
    try:
        inspection = inspection_of(source, Layout().adding(**choices.reading))
        found = replace(found, inspection=inspection)
        if inspection.readings:
            found = _with_top(found, inspection.readings[0].sheet.table)
        if not inspection.settled:
            return found
        study = tab.study(choices.files, choices.reading)
    except AgreementError as error:
        return replace(found, problem=error.notice)
    variables: dict[str, Ratings | Notice] = {}
    for name in study:
        try:
            variables[name] = study[name] if study.conditions else as_ratings(study[name])
        except AgreementError as error:
            variables[name] = error.notice
    return replace(found, variables=variables, covariates=study.covariates)


def _with_top(found: Overview, table: Table) -> Overview:
    rows = np.arange(min(_TOP_ROWS, table.rows))
    top = {one.name: ["" if cell is None else show(cell) for cell in one.cells(rows)] for one in table.columns}
    return replace(found, top=top, rows=table.rows)
