"""Bytes as text."""

import re
from codecs import BOM_UTF8

from agreekit._util.text import quote
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note

_CHECKED_CHARACTERS = 1 << 14
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_LEGACY_NAMES = {"sloppy-windows-1252": "Windows-1252", "macroman": "Mac Roman"}


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, tuple[Notice, ...]]:
    """The text in UTF-8, and a note if its encoding could only be guessed."""
    try:
        data, guess = _guessed(data) if encoding is None else (data.decode(encoding).encode(errors="replace"), "")
    except LookupError:
        raise AgreementError(f"`encoding` takes a name such as utf-8 or cp1250, not {quote(encoding)}.") from None
    except UnicodeError:
        raise AgreementError(
            f"It cannot be read with `encoding` {encoding}. Name another encoding, or leave the option out."
            if encoding
            else "It starts as UTF-16 text, but does not go on as such. It may be damaged or cut short."
        ) from None
    start = start_of(data, _CHECKED_CHARACTERS)
    if len(_CONTROL.findall(start)) > max(2, len(start) / 50):
        raise AgreementError(
            "It is a binary file, not a table. Save it as CSV or xlsx, or, if it is text, give `encoding`."
        )
    if guess in _LEGACY_NAMES:
        sentence = (
            f"The file is not in Unicode, so it was read as {_LEGACY_NAMES[guess]}. If some letters look wrong, name "
            "its encoding with `encoding`."
        )
        return data, (note("encoding-guessed", sentence),)
    return data.removeprefix(BOM_UTF8), ()


def start_of(data: bytes, characters: int) -> str:
    """A character takes up to four bytes."""
    return data[: 4 * characters].decode(errors="ignore")[:characters]


def _guessed(data: bytes) -> tuple[bytes, str]:
    # ASCII leaves nothing to guess, and ftfy takes longer to import than a small file takes to read.
    if data.isascii():
        return data, "ascii"
    from ftfy import guess_bytes

    text, guess = guess_bytes(data)
    return text.encode(errors="replace"), guess
