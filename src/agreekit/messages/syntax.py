"""Options as they are typed, in Python and on the command line."""

import csv
import io
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agreekit._util.text import show

# Krippendorff's level of measurement goes by another name in the two places, and so does the interval's method.
_KEYWORDS = {"metric": "level"}
_COMMANDS = {
    "object_agreement": "objects",
    "mask_agreement": "masks",
    "time_agreement": "timed",
    "corrected_rate": "rate",
}
_NEGATIONS = {"paired": "independent"}
# These are given once for each item, since their items may well hold commas.
_REPEATED = ("where",)
_GIVEN_ONCE = ("levels", "feature_weights", "swapped")


@dataclass(frozen=True)
class Syntax:
    options: Callable[[Mapping[str, Any]], str]
    analysis: Callable[[str], str]


def keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as a function takes them."""
    return {_KEYWORDS.get(name, name): value for name, value in options.items()}


def names_interval(name: str, value: Any) -> bool:
    """`consensus` has a `method` too, and its command keeps that name."""
    return name == "method" and value not in ("vote", "auto")


def _in_python(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={'...' if value is ... else repr(value)}" for name, value in keywords(options).items())


def arguments(options: Mapping[str, Any]) -> list[str]:
    """The options as the command takes them, before any quoting for a shell."""
    found = []
    for name, value in options.items():
        flag = "interval" if names_interval(name, value) else name.replace("_", "-")
        if value is ... or isinstance(value, bool):
            found.append(f"--{flag if value else _NEGATIONS.get(name, f'no-{flag}')}")
            continue
        if isinstance(value, Mapping):
            texts = [f"{show(key)}={typed(item)}" for key, item in value.items()]
            texts = [typed(texts)] if name in _GIVEN_ONCE else texts
        else:
            texts = list(value) if name in _REPEATED and not isinstance(value, str) else [typed(value)]
        for text in texts:
            found += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return found


def split(text: str | None) -> list[str] | None:
    """A list typed with commas. An item that holds a comma goes in double quotes."""
    if text is None:
        return None
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]


def typed(value: Any) -> str:
    """A value as text. `split` reads a list back."""
    if not isinstance(value, list | tuple):
        return show(value)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(show, value))
    return line.getvalue()


IN_PYTHON = Syntax(_in_python, lambda name: f"ak.{name}()")
ON_COMMAND_LINE = Syntax(
    lambda options: shlex.join(arguments(options)),
    lambda name: f"agreekit {_COMMANDS.get(name, name).removesuffix('_alpha').removesuffix('_w').replace('_', '-')}",
)
