"""The page that holds the screens, and the way from one screen to another."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from htmltools import HTMLDependency, Tag, TagChild, TagList, tags

import agreekit as ak
from agreekit._util import limits
from agreekit._util.text import listing, printable
from agreekit.app import analysis_screens as analyses
from agreekit.app.guard import TOO_LARGE, UPLOAD_LIMIT
from agreekit.app.reading_screen import reading_screen
from agreekit.app.tab import Tab
from agreekit.app.widgets import awaited, button, notices


class Screen(NamedTuple):
    label: str
    title: str
    draw: Callable[[Tab], TagChild]
    needs_files: bool = True


def _start_screen(tab: Tab) -> TagChild:
    def example(label: str, path: Path) -> Tag:
        return button(tab, label, partial(tab.open_files, [(path.name, path)]))

    return [
        tags.p("Drop your own ratings below, or try an example with simulated ratings."),
        tags.div(
            example("A reader study with three variables", ak.EXAMPLE_STUDY),
            example("Severity grades by five raters", ak.EXAMPLE),
            class_="buttons",
        ),
    ]


_SCREENS = {
    "start": Screen("Files", "How well do your raters agree?", _start_screen, needs_files=False),
    "reading": Screen("Reading", "Check how your data is read", reading_screen),
    "table": Screen("Table", "Agreement on each variable", analyses.table_screen),
    "variable": Screen("Variable", "One variable in detail", analyses.variable_screen),
    "judge": Screen("Judge check", "Is a model or a trainee as good as the panel?", analyses.judge_screen),
    "consensus": Screen("Consensus", "One label for each subject", analyses.consensus_screen),
    "plan": Screen("Sample size", "How many subjects do you need?", analyses.plan_screen, needs_files=False),
}


def view(tab: Tab) -> TagList:
    """All that changes on the page."""
    tab.buttons, files, screen = {}, tab.choices.files, _SCREENS[tab.screen]
    steps = (
        button(
            tab,
            one.label,
            partial(tab.go, name),
            aria_current="page" if one is screen else None,
            disabled=one.needs_files and not files,
        )
        for name, one in _SCREENS.items()
    )
    return TagList(
        tags.nav(*steps, aria_label="Pages"),
        tags.div(
            tags.h2(screen.title, tabindex="-1", id="title"),
            tags.span(printable(listing((path.name for path in files), most=4)), class_="hint"),
            button(tab, "Undo", tab.undo, disabled=not tab.earlier) if tab.screen != "start" else None,
            class_="heading",
        ),
        notices(tab, [tab.problem.notice] if tab.problem else []),
        tags.div(awaited(tab, "Reading", partial(screen.draw, tab)), id=f"screen-{tab.screen}", class_="screen"),
    )


def page() -> Tag:
    drop = tags.div(
        tags.label("Drop your files here", for_="upload"),
        # Shiny finds the input by its type, and the bar by these names.
        tags.input(type="file", id="upload", multiple=True),
        tags.div(tags.div(class_="progress-bar"), id="upload_progress", class_="shiny-file-input-progress"),
        tags.p(
            "One table, or one file for each rater: CSV, Excel, OpenDocument, SPSS, Stata, JSON or Parquet. "
            f"The limit is {UPLOAD_LIMIT} at a time."
        ),
        tags.p("Your data stays on this computer. The app deletes its copy when you close this tab.", class_="hint"),
        id="drop",
        data_limit=str(limits.UPLOAD_BYTES),
        data_too_large=TOO_LARGE,
    )
    # Shiny's own pages load many widgets that are not used here, some with inline scripts that the guard forbids.
    return tags.html(
        tags.head(
            tags.title("agreekit"),
            # An empty, later version takes the place of Shiny's busy indicator, which is an inline script too.
            HTMLDependency("shiny-busy-indicators", "9999"),
            tags.meta(name="viewport", content="width=device-width, initial-scale=1"),
            tags.link(rel="icon", href="data:,"),
            tags.link(rel="stylesheet", href="static/app.css"),
            tags.script(src="static/app.js", defer=True),
        ),
        tags.body(
            tags.main(tags.h1("agreekit"), tags.p(id="trouble", role="alert"), tags.div(id="view"), drop),
            tags.div(id="announcer", role="status"),
        ),
        lang="en",
    )
