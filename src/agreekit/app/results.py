"""A finished job on screen, with the ways to take it away."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from htmltools import HTML, Tag, TagChild, tags

from agreekit._util.text import printable, quote
from agreekit.app.job import Job
from agreekit.app.tab import Tab
from agreekit.app.widgets import Scopes, awaited, button, notices
from agreekit.messages.syntax import ON_COMMAND_LINE
from agreekit.output.formats import format_of
from agreekit.output.report.html import as_fragment
from agreekit.results.blocks import Block, Grid
from agreekit.results.calls import made_with
from agreekit.results.report import Report

_ROWS_UNFOLDED = 200

# By the label of its button, the name of a file and what makes its content.
Files = Mapping[str, tuple[str, Callable[[], bytes]]]


@dataclass(frozen=True)
class Finished:
    job: Job
    result: Any
    report: Report
    html: HTML


def finished(tab: Tab, job: Job) -> Finished:
    def work() -> Finished:
        result = job.run(tab.study)
        report = result.to_report(**job.interval)
        # The notices are shown apart, where their remedies can be buttons.
        blocks = [Grid(table, _ROWS_UNFOLDED) for table in replace(report, notices=()).published]
        return Finished(job, result, report, HTML(as_fragment(blocks)))

    return tab.result(job, work)


def drawn(blocks: Sequence[Block]) -> HTML:
    return HTML(as_fragment(blocks))


def shown(tab: Tab, done: Finished, scopes: Scopes) -> TagChild:
    doubts = [one for one in done.report.notices if one.severity != "note"]
    # The reading itself has a screen of its own.
    notes = [one for one in done.report.notices if one.severity == "note" and one.code != "reading"]
    return [notices(tab, doubts, scopes), tags.div(done.html, class_="tables"), notices(tab, notes, scopes)]


def saved(name: str, report: Callable[[], Report], job: Job) -> tuple[str, Callable[[], bytes]]:
    return name, lambda: format_of(name).for_file(replace(report(), made_with=made_with(job.command)), ON_COMMAND_LINE)


def take_away(
    tab: Tab, done: Finished, stem: str, more: Files | None = None, *passages: TagChild, suffix: str = ""
) -> Tag:
    """`suffix` tells apart two results on one screen."""
    files = {
        "Table for Word": saved(f"{stem}.docx", lambda: done.report, done.job),
        "Table for Excel": saved(f"{stem}.xlsx", lambda: done.report, done.job),
        **(more or {}),
    }

    def want(name: str) -> None:
        tab.wanted_file = name

    def deliver() -> None:
        for name, make in files.values():
            if name == tab.wanted_file:
                tab.download, tab.wanted_file = (name, tab.result((done.job, name), make)), None

    where = "Run it in the folder that holds your files." if done.job.files else ""
    return tags.section(
        tags.h3("Take it away"),
        tags.div(
            *(button(tab, label, partial(want, name), name) for label, (name, _) in files.items()), class_="buttons"
        ),
        tags.div(awaited(tab, "Making the file", deliver)),
        *passages,
        _command(done.job, f"command{suffix}", where),
        passage("Python code", f"code{suffix}", done.job.code, where),
        class_="take",
    )


def _command(job: Job, id: str, where: str) -> Tag:
    if (unclear := job.beyond_the_command) is None:
        return passage("Command", id, job.command, where)
    why = f"No command is shown, since it would misread the signs in {quote(unclear)}. Use the Python code."
    return tags.p(printable(why), class_="hint")


def passage(title: str, id: str, text: str, hint: str = "") -> Tag:
    """Text to copy."""
    copy = tags.button("Copy", type="button", data_copy=id, aria_label=f"Copy: {title}")
    return tags.div(tags.div(tags.h4(title), tags.small(hint), copy, class_="heading"), tags.pre(text, id=id))
