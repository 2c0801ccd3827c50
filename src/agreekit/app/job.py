"""One analysis with all its options: it can be run, or written as a command, as Python or in words."""

import re
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import agreekit as ak
from agreekit._util.text import listing
from agreekit.app.words import in_words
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
    # Unless it is None, the analysis is run for each condition, and for each group in these columns.
    by: list[str] | None = None
    # The words that `plain` has to leave as they are.
    own_words: frozenset[str] = frozenset()

    def run(self, read_study: Callable[[tuple[Path, ...], Mapping[str, Any]], ak.Study]) -> Any:
        analysis, options = getattr(ak, self.analysis), keywords(self.options)
        data = [read_study(self.files, self.reading)] if self.files else []
        return analysis(*data, **options) if self.by is None else ak.by_group(analysis, data[0], self.by, **options)

    @property
    def _every_option(self) -> dict[str, Any]:
        return {**self.reading, **self.options, **({"by": self.by} if self.by else {}), **self.interval}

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
        name = ON_COMMAND_LINE.analysis(self.analysis).split()[-1]
        files = [f"./{path.name}" if path.name.startswith("-") else path.name for path in self.files]
        return shlex.join([*_program(), name, *files, *arguments(self._every_option)])

    @property
    def code(self) -> str:
        def call(function: str, first: str, options: Mapping[str, Any]) -> str:
            return f"{function}({', '.join(filter(None, [first, IN_PYTHON.options(options)]))})"

        lines, names = ["import agreekit as ak", ""], [path.name for path in self.files]
        if names:
            lines.append(f"study = {call('ak.read_study', repr(names if names[1:] else names[0]), self.reading)}")
        function, first = f"ak.{self.analysis}", "study" if names else ""
        if self.by is not None:
            function, first = "ak.by_group", f"{function}, study, {self.by!r}"
        lines.append(f"result = {call(function, first, self.options)}")
        return "\n".join([*lines, f"print({call('result.summary', '', self.interval)})"])

    @property
    def record(self) -> str:
        """For the last line of a saved file."""
        files = f", from {listing((path.name for path in self.files), most=12)}" if self.files else ""
        return f"in its app{files}" + (f", with {in_words(self._every_option)}" if self._every_option else "")


def _program() -> list[str]:
    """A new terminal does not find a program that is only in a virtual environment."""
    found = Path(shutil.which("agreekit") or "")
    is_linked = found.resolve().is_relative_to(sys.prefix) and not found.is_relative_to(sys.prefix)
    is_found = found.name and (is_linked or sys.prefix == sys.base_prefix)
    return ["agreekit"] if is_found else [sys.executable, "-m", "agreekit"]
