"""One analysis with all its options: it can be run, or written as a command or as Python."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import agreekit as ak
from agreekit.messages.syntax import IN_PYTHON, ON_COMMAND_LINE, arguments, keywords, typed
from agreekit.reading.layout import OPTIONS

# The command takes a variable's setting as name=value, and would cut these names and labels in the wrong place.
_UNCLEAR_NAME, _BARE_SIGN = re.compile(r'=|^"|,\s*"|[,<>!]$'), re.compile("(?<![<>])=")


@dataclass(frozen=True)
class Job:
    """`options` go to the function called `analysis`, and `interval` goes to its result's `to_report`."""

    analysis: str
    files: tuple[Path, ...]
    reading: Mapping[str, Any]
    options: Mapping[str, Any]
    interval: Mapping[str, Any] = field(default_factory=dict)

    def run(self, read_study: Callable[[tuple[Path, ...], Mapping[str, Any]], ak.Study]) -> Any:
        data = [read_study(self.files, self.reading)] if self.files else []
        return getattr(ak, self.analysis)(*data, **keywords(self.options))

    @property
    def beyond_the_command(self) -> str | None:
        """A name or a list of labels that the command would read in another way, and so give other numbers."""
        for option, value in {**self.reading, **self.options}.items():
            if isinstance(value, Mapping):
                for name, text in zip(value, map(typed, value.values()), strict=True):
                    if _UNCLEAR_NAME.search(name):
                        return str(name)
                    if _BARE_SIGN.search(text):
                        return text
            elif option in OPTIONS and OPTIONS[option].per_variable:
                text = typed(value)
                # With one sign it looks like name=value. With more, as in 1=low,2=high, it is taken for labels.
                if len(_BARE_SIGN.findall(text)) == 1:
                    return text
        return None

    @property
    def command(self) -> str:
        start = ON_COMMAND_LINE.analysis(self.analysis)
        names = [f"./{path.name}" if path.name.startswith("-") else path.name for path in self.files]
        return f"{start} {shlex.join([*names, *arguments({**self.reading, **self.options, **self.interval})])}"

    @property
    def code(self) -> str:
        def call(function: str, first: str, options: Mapping[str, Any]) -> str:
            return f"{function}({', '.join(filter(None, [first, IN_PYTHON.options(options)]))})"

        lines, names = ["import agreekit as ak", ""], [path.name for path in self.files]
        if names:
            lines.append(f"study = {call('ak.read_study', repr(names if names[1:] else names[0]), self.reading)}")
        lines.append(f"result = {call(f'ak.{self.analysis}', 'study' if names else '', self.options)}")
        return "\n".join([*lines, f"print({call('result.summary', '', self.interval)})"])
