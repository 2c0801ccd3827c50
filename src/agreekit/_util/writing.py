"""Writing a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread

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
    with _removed_in_the_end(draft):
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def _removed_in_the_end(draft: Path) -> Iterator[None]:
    """Even if the process is told to end, which by default runs no `finally`."""

    def end(number: int, frame: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as cleanup:
        for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
            number = getattr(signal, name)
            if current_thread() is main_thread() and signal.getsignal(number) == signal.SIG_DFL:
                cleanup.callback(signal.signal, number, signal.signal(number, end))
        cleanup.callback(draft.unlink, missing_ok=True)
        yield
