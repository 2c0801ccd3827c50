"""What there is to tell the user, as values that each front end words in its own way."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agreekit.messages.syntax import IN_PYTHON, Syntax

Severity = Literal["note", "warning", "error"]

_MENTION = re.compile(r"`([a-z_]+)(\(\))?`")


@dataclass(frozen=True, init=False)
class Remedy:
    """Option values that settle a notice. `lead` is a sentence that ends where the options are to stand.

    The value `...` is one that only the user can supply.
    """

    lead: str
    options: Mapping[str, Any] = field(hash=False)

    def __init__(self, lead: str, /, **options: Any) -> None:
        object.__setattr__(self, "lead", lead)
        object.__setattr__(self, "options", options)

    def text(self, syntax: Syntax = IN_PYTHON) -> str:
        return f"{worded(self.lead, syntax)} {syntax.options(self.options)}"


@dataclass(frozen=True)
class Notice:
    """`code` names the kind of finding. `sentence` may mention an `option` or an `analysis()` in backticks."""

    code: str
    severity: Severity
    sentence: str
    remedies: tuple[Remedy, ...] = ()

    def finding(self, syntax: Syntax = IN_PYTHON) -> str:
        return worded(self.sentence, syntax)

    def text(self, syntax: Syntax = IN_PYTHON) -> str:
        return " ".join([self.finding(syntax), *(f"{remedy.text(syntax)}." for remedy in self.remedies)])

    @property
    def mentions(self) -> tuple[list[str], list[str]]:
        """The options and the analyses that its sentence names."""
        found = _MENTION.findall(self.sentence)
        return [name for name, call in found if not call], [name for name, call in found if call]

    def about(self, source: str) -> "Notice":
        """The same notice, saying which file, variable or fit it concerns."""
        return replace(self, sentence=f"{source}: {self.sentence}")


def note(code: str, sentence: str, *remedies: Remedy) -> Notice:
    return Notice(code, "note", sentence, remedies)


def warning(code: str, sentence: str, *remedies: Remedy) -> Notice:
    """A finding that casts doubt on the result."""
    return Notice(code, "warning", sentence, remedies)


def sentences(notices: Iterable[Notice], syntax: Syntax = IN_PYTHON) -> tuple[str, ...]:
    return tuple(notice.text(syntax) for notice in notices)


def worded(text: str, syntax: Syntax) -> str:
    """The text with each `option` and `analysis()` as the user would type it."""
    return _MENTION.sub(lambda found: syntax.analysis(found[1]) if found[2] else syntax.options({found[1]: ...}), text)
