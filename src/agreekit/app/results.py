"""A finished job on screen, with the ways to take it away."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from htmltools import HTML, Tag, TagChild, tags

import agreekit as ak
from agreekit._util.text import quote
from agreekit.app.job import Job
from agreekit.app.notices import notices
from agreekit.app.settings import Settings
from agreekit.app.tab import Tab
from agreekit.app.widgets import button, hint
from agreekit.app.words import ON_SCREEN, plain, plain_blocks, plain_report
from agreekit.output.formats import format_of
from agreekit.output.report import renderer_for
from agreekit.output.report.html import as_fragment
from agreekit.results.blocks import Block, Grid, Text
from agreekit.results.calls import made_with
from agreekit.results.report import Report, Table

_ROWS_UNFOLDED, _ROWS_OF_A_LIST, _ROWS_FOLDED = 200, 12, 1000

# By the label of its button, the name of a file and what makes its content.
Files = Mapping[str, tuple[str, Callable[[], bytes]]]


@dataclass(frozen=True)
class Finished:
    job: Job
    result: Any
    report: Report
    html: HTML


def finished(tab: Tab, job: Job, first: Callable[[Any], str] | None = None, about: object = None) -> Finished:
    """`first` names the coefficient to put at the top, and `about` has what that depends on."""
    read = tab.studies.read

    def work() -> Finished:
        result = job.run(read)
        if isinstance(result, ak.AgreementTable):
            rows = (replace(row, problem=row.problem and plain(row.problem, job.own_words)) for row in result.rows)
            result = replace(result, rows=tuple(rows))
        report = result.to_report(**job.interval)
        report = report if first is None else _with_first(report, first(result))
        return Finished(job, result, report, drawn(_on_screen(plain_report(report, job.own_words)), job))

    return tab.work.result((job, about), work)


def _with_first(report: Report, coefficient: str) -> Report:
    whole, (shown, *others) = report.table(), report.shown
    if len(shown.rows) != len(whole.rows):
        return report
    is_other = [row["coefficient"] != coefficient for row in whole.records()]
    rows = [shown.rows[place] for place in sorted(range(len(is_other)), key=is_other.__getitem__)]
    return replace(report, overview=[replace(shown, rows=rows), *others])


def _on_screen(report: Report) -> list[Block]:
    """The notices are shown apart, where their remedies can be buttons. A list that is cut short can be unfolded."""

    def uncut(table: Table) -> Table:
        fits = (one for one in report.tables.values() if one.title == table.title and len(one.rows) > len(table.rows))
        whole = next((one for one in fits if set(table.columns) <= set(one.columns)), None) if table.left_out else None
        if whole is None:
            return table
        return replace(table, rows=whole.select(table.columns).rows[: _ROWS_FOLDED + _ROWS_OF_A_LIST])

    has_lists = any(table.left_out for table in report.shown)
    if has_lists:
        report = replace(report, overview=list(map(uncut, report.shown)), layout=None)
    unfolded = _ROWS_OF_A_LIST if has_lists else _ROWS_UNFOLDED
    return [Grid(table, unfolded) for table in replace(report, notices=()).published]


def drawn(blocks: Sequence[Block], job: Job) -> HTML:
    return HTML(as_fragment(list(plain_blocks(blocks, job.own_words))))


def shown(settings: Settings, done: Finished, files: Files, *lead: TagChild, also: TagChild = None) -> TagChild:
    """The buttons stand above the tables, which may be long."""
    doubts = [one for one in done.report.notices if one.severity != "note"]
    # The reading itself has a page of its own.
    notes = [one for one in done.report.notices if one.severity == "note" and one.code != "reading"]
    buttons = (
        button(settings.tab, label, partial(settings.tab.download, name, make), (done.job, name))
        for label, (name, make) in files.items()
    )
    saving = tags.div(tags.span("Save:"), *buttons, also, class_="buttons saving", role="group", aria_label="Save")
    return [
        notices(settings, doubts),
        tags.div(*lead, saving, tags.div(done.html, class_="tables"), class_="result"),
        notices(settings, notes),
    ]


def saved(name: str, report: Callable[[], Report], job: Job) -> tuple[str, Callable[[], bytes]]:
    def make() -> bytes:
        content = replace(plain_report(report(), job.own_words), made_with=made_with(job.record))
        return format_of(name).for_file(content, ON_SCREEN)

    return name, make


def saved_page(
    name: str, title: str, blocks: Callable[[], Sequence[Block]], job: Job
) -> tuple[str, Callable[[], bytes]]:
    def make() -> bytes:
        last = Text(made_with(job.record), is_hint=True)
        return renderer_for(name)(title, [*plain_blocks(blocks(), job.own_words), last])

    return name, make


def table_files(done: Finished, stem: str) -> Files:
    return {
        "Table for Word": saved(f"{stem}.docx", lambda: done.report, done.job),
        "Table for Excel": saved(f"{stem}.xlsx", lambda: done.report, done.job),
    }


def repeating(job: Job, suffix: str = "") -> Tag:
    """`suffix` tells apart two results on one page."""
    where = "Run it in the folder that holds your files." if job.files else ""
    if (unclear := job.beyond_the_command) is None:
        command = passage("Command", f"command{suffix}", job.command, where)
    else:
        command = hint(f"No command is shown, since it would misread the signs in {quote(unclear)}.")
    code = passage("Python code", f"code{suffix}", job.code, where)
    return tags.details(
        tags.summary("Repeat this analysis"), command, code, id=f"repeat{suffix}", class_="repeat result"
    )


def passage(title: str, id: str, text: str, about: str = "") -> Tag:
    """Text to copy."""
    copy = tags.button("Copy", type="button", data_copy=id, aria_label=f"Copy: {title}")
    return tags.div(tags.div(tags.h3(title), tags.small(about), copy, class_="heading"), tags.pre(text, id=id))
