"""Standard output and standard error, either of which may be closed or full."""

import io
import os
import sys
from contextlib import suppress
from typing import TextIO

from agreekit.messages.errors import AgreementError


def prepare() -> None:
    if sys.stderr is None:
        # `print` and the libraries would fall back on standard output.
        sys.stderr = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def show(text: str) -> None:
    if sys.stdout is None:
        raise AgreementError("The result cannot be printed, because standard output is closed.", code="cannot-write")
    print(text, end="", flush=True)


def tell(line: str) -> None:
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO | None) -> None:
    """Python would try a failed stream again at exit, and complain."""
    if stream is not None:
        with suppress(OSError):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
