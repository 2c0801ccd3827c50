"""What one browser tab holds: its files, its choices, and the work done for them."""

import asyncio
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from agreekit._util import limits
from agreekit._util.text import listing, quote
from agreekit.app.choices import Choices
from agreekit.app.studies import Studies
from agreekit.app.uploads import Uploads
from agreekit.app.words import PAGES
from agreekit.app.work import Task, Work, explained
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning

KEPT_FOR = f"{limits.KEPT_SECONDS / 60:g} minutes"
EXPIRED = note("expired", f"This tab was away for more than {KEPT_FOR}, so the app has deleted its copy of your files.")

# Two threads that import the library for a format at once may each get half of it.
_MAKING = threading.Lock()

Handler = Callable[[Any], None]


def short_id(about: object) -> str:
    return "c" + sha256(ascii(about).encode()).hexdigest()[:12]


class Tab:
    def __init__(self, folder: Path) -> None:
        self.changed = asyncio.Event()
        self.uploads, self.studies, self.work = Uploads(folder), Studies(), Work(self.changed.set)
        self.choices, self.earlier = Choices(), list[Choices]()
        self.page = "files"
        # The number of the last action received, by which the page knows whether a view is up to date.
        self.turn = 0
        # What there is to say about the last action.
        self.problem: Notice | None = None
        # By a key, each file that was asked for and has not been fetched: its name, and the task that makes it.
        self.downloads: dict[str, tuple[str, Task]] = {}
        self._handlers: dict[str, Handler] = {}
        self._of_this_view: set[str] = set()
        self._drawn_for = self.choices

    @property
    def files(self) -> tuple[Path, ...]:
        """Those that are read."""
        return self.uploads.paths if self.choices.uses_study_file else self.uploads.data

    @property
    def study_file(self) -> Path | None:
        return self.uploads.study_file if self.choices.uses_study_file else None

    def control(self, about: object, handler: Handler) -> str:
        """The id of a button or a field. Its handler must work on the choices as they are when it is called."""
        while (id := short_id(about)) in self._of_this_view:
            about = [about]
        self._of_this_view.add(id)
        self._handlers[id] = handler
        return id

    @contextmanager
    def drawing(self) -> Iterator[None]:
        """The controls of the last whole view keep working, since a click may have begun on one of them."""
        before, self._of_this_view, self.work.awaited = self._of_this_view, set(), set()
        yield
        if not self.work.awaited:
            self._handlers = {id: one for id, one in self._handlers.items() if id in before or id in self._of_this_view}
        if self._drawn_for != self.choices:
            self.work.forget_unwanted()
        self._drawn_for = self.choices

    def act(self, action: Mapping[str, Any]) -> None:
        # What was said about an upload or a lost tab outlasts the message that the browser sends by itself.
        self.turn, self.problem = action["turn"], self.problem if action.get("stays") else None
        self.changed.set()
        try:
            with explained():
                if action.get("page") in PAGES:
                    self.page = action["page"]
                elif action.get("id") in self._handlers:
                    self._handlers[action["id"]](action.get("value"))
        except AgreementError as error:
            self.problem = error.notice

    def go(self, page: str) -> None:
        self.page = page

    def choose(self, choices: Choices) -> None:
        if choices != self.choices:
            self.earlier.append(self.choices)
            self.choices = choices

    def choosing(self, change: Callable[..., Choices], *arguments: Any) -> Callable[..., None]:
        """A handler that applies `change` to the choices as they are then. A control's value is its last argument."""
        return lambda *value: self.choose(change(self.choices, *arguments, *value))

    def undo(self) -> None:
        if self.earlier:
            self.choices = self.earlier.pop()

    def add_files(self, lot: Path) -> None:
        had_data = {path.name for path in self.uploads.data}
        is_study, replaced = self.uploads.add(lot)
        self._files_changed()
        said = [f"Replaced {listing(map(quote, replaced))} with the new version."] if replaced else []
        if is_study and self.choices != Choices():
            # Undo then leads back to choices that were made without it.
            self.choices, *self.earlier = (replace(one, uses_study_file=False) for one in (self.choices, *self.earlier))
            self.choose(Choices())
            said.append("The study file's choices have taken the place of yours. Undo brings yours back.")
        elif self.choices != Choices():
            said.append("Your choices were kept. If this is another study, forget them on the Files page.")
        self.problem = note("files-added", " ".join(said)) if said else None
        if had_data and (new := [path.name for path in self.uploads.data if path.name not in had_data]):
            sentence = (
                f"From now on, {listing(map(quote, new))} will be read together with the other files. If it is a "
                "corrected copy, remove the old one, or its ratings will count twice."
            )
            self.problem, self.page = warning("files-joined", sentence), "files"
        elif not self.uploads.data:
            self.page = "files"
        elif self.page == "files" or is_study or not had_data:
            self.page = "reading"

    def remove_files(self, *names: str) -> None:
        self.uploads.remove(*names)
        self._files_changed()

    def _files_changed(self) -> None:
        self.work.forget_all()
        self.studies, self._handlers = Studies(), {}
        self.changed.set()

    def download(self, name: str, make: Callable[[], bytes]) -> None:
        def in_turn() -> bytes:
            with _MAKING:
                return make()

        self.downloads[secrets.token_hex(8)] = name, Task(in_turn, self.changed.set)

    def ready_downloads(self) -> dict[str, str]:
        tasks = self.downloads.items()
        return {key: name for key, (name, task) in tasks if task.future.done() and not task.future.exception()}

    def take_download(self, key: str) -> bytes | None:
        if key not in self.ready_downloads():
            return None
        self.changed.set()
        content: bytes = self.downloads.pop(key)[1].future.result()
        return content

    def close(self) -> None:
        self.work.forget_all()
        for _, task in self.downloads.values():
            task.cancel()
        shutil.rmtree(self.uploads.root, ignore_errors=True)
