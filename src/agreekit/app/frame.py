"""The document that holds the pages, and the way from one page to another."""

from collections.abc import Callable
from functools import partial

from htmltools import Tag, TagChild, TagList, tags

from agreekit._util import limits
from agreekit._util.text import listing, printable
from agreekit.app.guard import TOO_LARGE, UPLOAD_LIMIT
from agreekit.app.notices import awaited, notices, working
from agreekit.app.pages.consensus import consensus_page
from agreekit.app.pages.files import files_page
from agreekit.app.pages.judge import judge_page
from agreekit.app.pages.plan import plan_page
from agreekit.app.pages.reading import reading_page
from agreekit.app.pages.table import table_page
from agreekit.app.pages.variable import variable_page
from agreekit.app.settings import Settings
from agreekit.app.tab import KEPT_FOR, Tab
from agreekit.app.widgets import button
from agreekit.app.words import PAGES
from agreekit.messages.errors import AgreementError

_PAGES: dict[str, tuple[str, Callable[[Tab], TagChild]]] = {
    "files": ("How well do your raters agree?", files_page),
    "reading": ("Check how your data is read", reading_page),
    "table": ("Agreement on each variable", table_page),
    "variable": ("One variable in detail", variable_page),
    "judge": ("Check a model or a trainee", judge_page),
    "consensus": ("One label for each subject", consensus_page),
    "plan": ("How many subjects do you need?", plan_page),
}


def view(tab: Tab) -> str:
    """All that changes in the document."""
    (title, draw), bare = _PAGES[tab.page], Settings(tab, tab.page)
    links = (
        tags.a(label, href=f"#{name}", aria_current="page" if name == tab.page else None)
        for name, label in PAGES.items()
    )
    with tab.drawing():
        parts = TagList(
            tags.nav(*links, aria_label="Pages"),
            tags.div(
                tags.h2(title, tabindex="-1", id="title"),
                tags.span(printable(listing((path.name for path in tab.files), most=4)), class_="hint"),
                button(tab, "Undo", tab.undo, disabled=not tab.earlier),
                class_="heading",
            ),
            notices(bare, [tab.problem] if tab.problem else []),
            tags.div(awaited(bare, "Reading", partial(draw, tab)), id=f"page-{tab.page}", class_="page"),
            tags.div(*(_download(bare, key) for key in tab.downloads), id="downloads"),
        )
    return tab.uploads.without_folder(parts.get_html_string()).encode(errors="replace").decode()


def _download(settings: Settings, key: str) -> Tag:
    tab = settings.tab
    name, task = tab.downloads[key]

    def drop() -> None:
        task.cancel()
        tab.downloads.pop(key, None)

    if task.future.done() and isinstance(error := task.future.exception(), AgreementError):
        return tags.div(notices(settings, [error.notice.about(name)]), button(tab, "Close", drop, key))
    return working(f"Making {name}", button(tab, "Cancel", drop, key))


def page() -> str:
    drop = tags.div(
        tags.p("Drop your files or folders here", class_="large"),
        tags.div(
            tags.label("Add files", tags.input(type="file", id="upload", multiple=True)),
            tags.label("Add a folder", tags.input(type="file", id="upload-folder", webkitdirectory="")),
            class_="buttons",
        ),
        tags.p(
            "One table, or one file for each rater: CSV, Excel, OpenDocument, SPSS, Stata, JSON or Parquet. For masks, "
            f"a folder of images for each rater. You can add a study file too. The limit is {UPLOAD_LIMIT} at a time."
        ),
        tags.p(
            f"Your data stays on this computer. If you reload or close this tab, the app keeps its copy for {KEPT_FOR} "
            "and then deletes it.",
            class_="hint",
        ),
        id="drop",
        data_limit=str(limits.UPLOAD_BYTES),
        data_too_large=TOO_LARGE,
    )
    head = tags.head(
        tags.meta(charset="utf-8"),
        tags.title("agreekit"),
        tags.meta(name="viewport", content="width=device-width, initial-scale=1"),
        tags.link(rel="icon", href="data:,"),
        tags.link(rel="stylesheet", href="static/app.css"),
        tags.script(src="static/app.js", defer=True),
    )
    main = tags.main(
        tags.h1("agreekit"),
        tags.p(id="trouble", role="alert"),
        tags.div(id="view"),
        drop,
        tags.p(id="announcer", role="status"),
    )
    return f"<!doctype html>{tags.html(head, tags.body(main), lang='en')}"
