"""The page on which files are added and removed."""

from functools import partial
from pathlib import Path

from htmltools import Tag, TagChild, tags

import agreekit as ak
from agreekit._util.text import count, printable
from agreekit.app.choices import Choices
from agreekit.app.tab import Tab
from agreekit.app.widgets import button, hint

_MOST_LISTED = 300


def files_page(tab: Tab) -> TagChild:
    uploads = tab.uploads
    forget = button(tab, "Forget my choices", partial(tab.choose, Choices())) if tab.choices != Choices() else None

    def open_example(path: Path) -> None:
        tab.choose(Choices())
        with path.open("rb") as file:
            tab.add_files(uploads.received([(path.name, file)]))

    def start_again() -> None:
        tab.remove_files(*(path.name for path in uploads.paths))
        tab.choose(Choices())

    if not uploads.paths:
        return [
            tags.p("Add your own ratings below, or try an example with simulated ratings."),
            tags.div(
                button(tab, "A reader study with three variables", partial(open_example, ak.EXAMPLE_STUDY)),
                button(tab, "Severity grades by five raters", partial(open_example, ak.EXAMPLE)),
                class_="buttons",
            ),
            forget and tags.p("Your earlier choices will apply to the next files. ", forget),
        ]
    about = "These are read together, as one study. A file of the same name takes the place of the old one."
    go_on = button(tab, "Go on: check the reading", partial(tab.go, "reading"), class_="primary")
    return [
        tags.ul(*(_entry(tab, path) for path in uploads.paths[:_MOST_LISTED]), class_="files"),
        hint(about if uploads.data else "Add the ratings that go with this study file."),
        tags.div(
            go_on if uploads.data else None, forget, button(tab, "Start a new study", start_again), class_="buttons"
        ),
    ]


def _entry(tab: Tab, path: Path) -> Tag:
    def removal(path: Path) -> Tag:
        name = path.relative_to(tab.uploads.folder).as_posix()
        remove = button(tab, "Remove", partial(tab.remove_files, name), name, aria_label=printable(f"Remove {name}"))
        return tags.span(
            printable(name),
            " (not in use)" if path.parent == tab.uploads.folder and path not in tab.files else "",
            remove,
        )

    if not path.is_dir():
        return tags.li(removal(path))
    inside = sorted(one for one in path.rglob("*") if one.is_file())
    listed = tags.ul(*(tags.li(removal(one)) for one in inside[:_MOST_LISTED]))
    return tags.li(removal(path), tags.details(tags.summary(count(len(inside), "file")), listed))
