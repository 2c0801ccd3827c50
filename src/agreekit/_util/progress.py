"""A progress display that appears only on a terminal, and only once a job has proved slow."""

import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

_QUIET_SECONDS = 0.7
_outer_job: ContextVar[Callable[[float], None] | None] = ContextVar("outer_job", default=None)

Item = TypeVar("Item")


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done. A job inside another has no display of its own."""
    if _outer_job.get() is not None:
        keep_alive()
        yield lambda amount: keep_alive()
        return
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    started, done = time.monotonic(), 0.0
    update: Callable[[float], None] | None = None
    with ExitStack() as cleanup:

        def advance(amount: float) -> None:
            nonlocal done, update
            done += amount
            if update is None and time.monotonic() - started > _QUIET_SECONDS:
                update = _show(title, total, cleanup)
            if update is not None:
                update(done)

        cleanup.enter_context(watched(advance))
        yield advance


@contextmanager
def watched(on_progress: Callable[[float], None]) -> Iterator[None]:
    """The jobs inside show nothing and call this as they go. It may raise, to end them."""
    token = _outer_job.set(on_progress)
    try:
        yield
    finally:
        _outer_job.reset(token)


def keep_alive() -> None:
    """Let the display of the present job appear, if its time has come."""
    if (advance := _outer_job.get()) is not None:
        advance(0)


@contextmanager
def one_by_one(title: str, items: Collection[Item]) -> Iterator[Iterable[Item]]:
    """Yields the items to loop over. With only one, the display is left to the work on it."""
    if len(items) < 2:
        yield items
        return

    def counted() -> Iterator[Item]:
        for item in items:
            yield item
            advance(1)

    with progress(title, len(items)) as advance:
        yield counted()


def _show(title: str, total: float | None, cleanup: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    display = cleanup.enter_context(
        Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    )
    task = display.add_task(title, total=total)
    return lambda done: display.update(task, completed=done)
