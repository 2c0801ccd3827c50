"""Errors and warnings."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral

from agreekit.messages.notices import Notice, Remedy


class AgreementError(ValueError):
    """The input or the options cannot give a trustworthy result. `notice` has the cause and the remedies."""

    default_code = "bad-input"

    def __init__(self, sentence: str, *remedies: Remedy, code: str | None = None) -> None:
        super().__init__(sentence, *remedies)
        self.notice = Notice(code or self.default_code, "error", sentence, remedies)

    def __str__(self) -> str:
        return self.notice.text()


class NotIdentifiedError(AgreementError):
    """The design leaves the coefficient unknown, however many subjects there are."""

    default_code = "not-identified"


class LimitError(AgreementError):
    """The job is larger than a documented limit."""

    default_code = "limit"


class ConvergenceError(AgreementError):
    """A likelihood fit did not converge, or converged to a singular model."""

    default_code = "no-convergence"


class AgreementWarning(UserWarning):
    """A note that casts doubt on a result."""


class CallError(AgreementError, TypeError):
    """A function was called with arguments that it does not have."""

    default_code = "bad-call"


_collector: ContextVar[list[Notice] | None] = ContextVar("collector", default=None)


@contextmanager
def collected() -> Iterator[list[Notice]]:
    """Gathers what would be issued as warnings. Unlike a filter of warnings, it leaves other threads alone."""
    token = _collector.set(found := list[Notice]())
    try:
        yield found
    finally:
        _collector.reset(token)


def warn_of_doubts(notices: Iterable[Notice]) -> None:
    """Call this from a public function, so that the warning points at the user's line."""
    if (found := _collector.get()) is not None:
        found.extend(notices)
        return
    for notice in notices:
        if notice.severity == "warning":
            warnings.warn(notice.text(), AgreementWarning, stacklevel=3)


def refuse_unused(purpose: str, **options: object) -> None:
    """For options that nothing in this analysis can use. Those that are None or False were not given."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise AgreementError(
                f"`{name}` is for {purpose}, so it has no effect here. Leave it out.", code="bad-option"
            )


def require_whole(value: object, least: int, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise AgreementError(f"{name} takes a whole number from {least} up, not {value!r}.", code="bad-option")
