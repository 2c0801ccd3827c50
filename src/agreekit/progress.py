"""A progress display that appears only on a terminal, and only once a job has proved slow."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_QUIET_SECONDS = 0.7
_inside_a_job: ContextVar[bool] = ContextVar("inside_a_job", default=False)


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done. A job inside another shows nothing."""
    if _inside_a_job.get() or sys.stderr is None or not sys.stderr.isatty():
        yield lambda amount: None
        return
    started, done = time.monotonic(), 0.0
    update: Callable[[float], None] | None = None
    with ExitStack() as cleanup:
        cleanup.callback(_inside_a_job.reset, _inside_a_job.set(True))

        def advance(amount: float) -> None:
            nonlocal done, update
            done += amount
            if update is None and time.monotonic() - started > _QUIET_SECONDS:
                update = _show(title, total, cleanup)
            if update is not None:
                update(done)

        yield advance


def _show(title: str, total: float | None, cleanup: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    display = cleanup.enter_context(
        Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    )
    task = display.add_task(title, total=total)
    return lambda done: display.update(task, completed=done)
