"""The options that say how a file is to be opened."""

from typing import Protocol

from agreekit.messages.errors import AgreementError
from agreekit.reading.table import ColumnNames


class FormatOptions(Protocol):
    @property
    def sheet(self) -> ColumnNames | None: ...
    @property
    def encoding(self) -> str | None: ...
    @property
    def delimiter(self) -> str | None: ...
    @property
    def separator(self) -> str | None: ...
    @property
    def header(self) -> bool | None: ...
    @property
    def header_rows(self) -> int | None: ...
    @property
    def skip(self) -> int | None: ...


def allow_only(options: FormatOptions, kind: str, *allowed: str) -> None:
    """Refuse the options that were given but mean nothing for this kind of file. `separator` suits every kind."""
    given = [name for name in ("sheet", "encoding", "delimiter", "header") if getattr(options, name) is not None]
    given += [name for name in ("header_rows", "skip") if getattr(options, name)]
    for name in given:
        if name not in allowed:
            raise AgreementError(f"`{name}` does not apply to {kind}. Leave it out.")
