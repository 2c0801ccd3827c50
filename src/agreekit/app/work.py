"""Work that runs beside the server, so that the page stays alive and the user can end it."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from agreekit._util.progress import watched
from agreekit._util.text import first_line
from agreekit.messages.errors import AgreementError

T = TypeVar("T")

_KEPT_RESULTS = 24


class _EndedError(BaseException):
    """No `except Exception` in a library may hold it up."""


@contextmanager
def explained() -> Iterator[None]:
    """Whatever goes wrong, the user gets a message and keeps the page."""
    try:
        yield
    except (AgreementError, PendingError):
        raise
    except MemoryError:
        raise AgreementError("This computer ran out of memory.") from None
    except Exception as error:
        logging.getLogger("agreekit").exception("The app could not finish a step.")
        raise AgreementError(f"This step failed unexpectedly ({type(error).__name__}: {first_line(error)}).") from None


class Task:
    """A thread cannot be killed, so one that is cancelled ends when it next reports progress."""

    def __init__(self, work: Callable[[], Any], on_end: Callable[[], None]) -> None:
        self.future, self.is_cancelled, loop = Future[Any](), False, asyncio.get_running_loop()

        def end_if_cancelled(_: float) -> None:
            if self.is_cancelled:
                raise _EndedError

        def run() -> None:
            try:
                with suppress(_EndedError), explained(), watched(end_if_cancelled):
                    self.future.set_result(work())
            except AgreementError as error:
                self.future.set_exception(error)
            # The server may have stopped meanwhile.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(on_end)

        # The threads of an executor would hold up Ctrl-C until a long fit had ended.
        threading.Thread(target=run, daemon=True).start()

    def cancel(self) -> None:
        self.is_cancelled = True


class PendingError(Exception):
    """The work is under way, or was cancelled. The tab is drawn again when it ends."""

    def __init__(self, key: str, task: Task) -> None:
        self.key, self.task = key, task


class Work:
    def __init__(self, on_end: Callable[[], None]) -> None:
        self._on_end, self._tasks = on_end, dict[str, Task]()
        # The unfinished work that the present view waits for.
        self.awaited: set[str] = set()

    def result(self, about: object, work: Callable[[], T]) -> T:
        """What `work` gives or raises. `about` has all that it depends on, so no other choices can find it."""
        key = repr(about)
        task = self._tasks[key] = self._tasks.pop(key) if key in self._tasks else Task(work, self._on_end)
        self.forget(*list(self._tasks)[:-_KEPT_RESULTS])
        if task.is_cancelled or not task.future.done():
            self.awaited.add(key)
            raise PendingError(key, task)
        found: T = task.future.result()
        return found

    def forget(self, *keys: str) -> None:
        for key in keys:
            if task := self._tasks.pop(key, None):
                task.cancel()

    def forget_unwanted(self) -> None:
        self.forget(*(key for key, task in self._tasks.items() if not task.future.done() and key not in self.awaited))

    def forget_all(self) -> None:
        self.forget(*self._tasks)
