"""How an option is described. The command's help and the app's fields are both made from this."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from agreekit._util.text import capital

# How a value is typed. A "number" is whole, "amounts" are numbers that may have names, and "runs" pair up raters.
Form = (
    Literal["name", "names", "rater", "raters", "runs", "labels", "conditions", "pairs", "text"]
    | Literal["number", "real", "reals", "amounts", "flag", "switch"]
)


BY_SCALE = "As suits the scale"


@dataclass(frozen=True)
class Option:
    """`help` suits any reader. `typed` adds what only someone who types the option needs to know."""

    label: str
    help: str
    form: Form = "text"
    # The values that it takes, perhaps each with its words.
    choices: Collection[str] = ()
    # What it means to leave it out, unless that is the first of the choices.
    unset: str = ""
    typed: str = ""
    per_variable: bool = False

    @property
    def menu(self) -> dict[str, str]:
        if isinstance(self.choices, Mapping):
            return dict(self.choices)
        return {choice: capital(choice) for choice in self.choices}

    @property
    def typed_help(self) -> str:
        values = f"One of {', '.join(self.choices)}." if self.choices else ""
        return " ".join(filter(None, [self.help, values, self.typed]))
