"""Writing a result to a file, but never over an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from agreekit.errors import AgreementError
from agreekit.reading.formats.paths import PathLike


def refuse_input_as_output(path: PathLike, inputs: Iterable[Path]) -> None:
    """Links count, and so do the files in an input folder and a file that was piped in."""
    if not os.path.exists(path):
        return
    for source in inputs:
        if str(source) == "-":
            is_input = os.path.exists("/dev/stdin") and os.path.isfile(path) and os.path.samefile(path, "/dev/stdin")
        else:
            is_input = source.exists() and (
                os.path.samefile(path, source) or Path(path).resolve().is_relative_to(source.resolve())
            )
        if is_input:
            raise AgreementError(f"{path} is an input, and writing to it would destroy it. Choose another output file.")


def write_text(path: PathLike, text: str, encoding: str = "utf-8") -> None:
    try:
        Path(path).write_text(text, encoding=encoding, errors="replace")
    except OSError as error:
        raise AgreementError(f"Cannot write {path}: {error.strerror}.") from None
