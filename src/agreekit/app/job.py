"""One analysis with all its options: it can be run, or written as a command or as Python."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import agreekit as ak
from agreekit.syntax import IN_PYTHON, ON_COMMAND_LINE, arguments

_COMMANDS = {"object_agreement": "objects"}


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
        options = {"level" if name == "metric" else name: value for name, value in self.options.items()}
        return getattr(ak, self.analysis)(*data, **options)

    @property
    def command(self) -> str:
        start = ON_COMMAND_LINE.analysis(_COMMANDS.get(self.analysis, self.analysis))
        names = [f"./{path.name}" if path.name.startswith("-") else path.name for path in self.files]
        return f"{start} {shlex.join([*names, *arguments({**self.reading, **self.options, **self.interval})])}"

    @property
    def code(self) -> str:
        def call(function: str, first: str, options: Mapping[str, Any]) -> str:
            return f"{function}({', '.join(filter(None, [first, IN_PYTHON.options(options)]))})"

        lines, names = ["import agreekit as ak", ""], [path.name for path in self.files]
        if names:
            lines.append(f"study = {call('ak.read_study', repr(names if names[1:] else names[0]), self.reading)}")
        lines.append(f"result = {call(f'ak.{self.analysis}', 'study' * bool(names), self.options)}")
        return "\n".join([*lines, f"print({call('result.summary', '', self.interval)})"])
