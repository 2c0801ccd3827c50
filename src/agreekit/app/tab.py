"""What one browser tab holds: its files, its choices, and the work done for them."""

import asyncio
import base64
import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import agreekit as ak
from agreekit._util.text import first_line, quote
from agreekit.app.choices import Choices
from agreekit.messages.errors import AgreementError

T = TypeVar("T")

_KEPT_RESULTS, _KEPT_STUDIES = 16, 2
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff" + r'<>:"|?*' * (os.name == "nt") + "]")


class PendingError(Exception):
    """The work is under way. The tab is drawn again when it ends."""


class Tab:
    def __init__(self, redraw: Callable[[], Awaitable[None]]) -> None:
        self._redraw, self._folder = redraw, Path(tempfile.mkdtemp())
        self._work: dict[str, Future[Any]] = {}
        self._studies: dict[str, ak.Study] = {}
        self._redrawing: set[asyncio.Task[None]] = set()
        self.choices, self.earlier = Choices(), list[Choices]()
        self.screen, self.is_open = "start", True
        # The number of the last action received, by which the page knows whether a view is up to date.
        self.turn = 0
        self.problem: AgreementError | None = None
        # What the buttons of the present view do, by their ids.
        self.buttons: dict[str, Callable[[], None]] = {}
        self.wanted_file: str | None = None
        self.download: tuple[str, bytes] | None = None

    def choose(self, choices: Choices) -> None:
        if choices != self.choices:
            self.earlier.append(self.choices)
            self.choices, self.wanted_file = choices, None

    def undo(self) -> None:
        if self.earlier:
            self.choices, self.wanted_file = self.earlier.pop(), None

    def go(self, screen: str) -> None:
        self.screen, self.wanted_file = screen, None

    def open_files(self, files: Sequence[tuple[str, Path]]) -> None:
        """Copies each under its own name, since raters are named after their files."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            paths = sorted(_copied(path, folder / safe_name(name)) for name, path in files)
        except AgreementError as error:
            shutil.rmtree(folder)
            self.problem = error
            return
        if self.choices.files:
            shutil.rmtree(self.choices.files[0].parent, ignore_errors=True)
        self._work, self._studies = {}, {}
        self.choices, self.earlier, self.problem = Choices(tuple(paths)), [], None
        self.go("reading")

    def close(self) -> None:
        self.is_open, self._work, self._studies = False, {}, {}
        shutil.rmtree(self._folder, ignore_errors=True)

    def for_display(self, html: str) -> str:
        """Messages name a file by its path, and the user knows it only by its name."""
        if self.choices.files:
            html = html.replace(escape(f"{self.choices.files[0].parent}{os.sep}", quote=False), "")
        return html.encode(errors="replace").decode()

    def take_download(self) -> dict[str, str] | None:
        found, self.download = self.download, None
        return None if found is None else {"name": found[0], "content": base64.b64encode(found[1]).decode()}

    def study(self, files: tuple[Path, ...], reading: Mapping[str, Any]) -> ak.Study:
        key = repr((files, reading))
        if (study := self._studies.get(key)) is None:
            study = ak.read_study(files, **reading)
            self._studies = dict([*self._studies.items(), (key, study)][-_KEPT_STUDIES:])
        return study

    def result(self, about: object, work: Callable[[], T]) -> T:
        """What `work` gives or raises. `about` has all that it depends on, so no other choices can find it."""
        key = repr(about)
        future = self._work.pop(key, None) or self._started(work)
        self._work = dict([*self._work.items(), (key, future)][-_KEPT_RESULTS:])
        if not future.done():
            raise PendingError
        found: T = future.result()
        return found

    def _started(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except AgreementError as error:
                future.set_exception(error)
            except Exception as error:
                if self.is_open:
                    logging.getLogger("agreekit").exception("The app could not finish a step.")
                future.set_exception(
                    AgreementError(f"This step failed unexpectedly ({type(error).__name__}: {first_line(error)}).")
                )

        async def redraw_when_done() -> None:
            await asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)
            await self._redraw()

        # The threads of an executor would hold up Ctrl-C until a long fit had ended.
        threading.Thread(target=run, daemon=True).start()
        self._redrawing.add(task := asyncio.create_task(redraw_when_done()))
        task.add_done_callback(self._redrawing.discard)
        return future


def safe_name(name: str) -> str:
    base = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1])
    return base if base.strip(".- ") else "ratings"


def _copied(source: Path, target: Path) -> Path:
    try:
        if target.exists():
            raise AgreementError(f"Two files are called {quote(target.name)}. Name each file after its rater.")
        return shutil.copyfile(source, target)
    except OSError as error:
        raise AgreementError(f"Cannot keep a copy of {quote(target.name)}: {error.strerror}.") from None
