"""Writing a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agreekit.messages.errors import AgreementError

PathLike = str | os.PathLike[str]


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
            raise AgreementError(
                f"{path} is an input, and writing to it would destroy it. Choose another output file.",
                code="output-is-input",
            )


def write_whole(path: PathLike, content: bytes) -> None:
    try:
        if _is_stream(path):
            with open(path, "ab") as stream:
                stream.write(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AgreementError(f"Cannot write {path}: {error.strerror}.", code="cannot-write") from None


def _is_stream(path: PathLike) -> bool:
    """A device or pipe cannot be replaced, and nor can a file that the shell holds open as /dev/stdout."""
    return os.path.exists(path) and (
        not os.path.isfile(path) or os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    )


def _replace(target: Path, content: bytes) -> None:
    with suppress(FileNotFoundError):
        # Renaming would pass over a file's protection against writing.
        os.close(os.open(target, os.O_WRONLY))
    # The tempfile module would make a new file private, whatever the user's umask says.
    draft = target.with_name(f".agreekit-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
