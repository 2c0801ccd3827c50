"""Results to standard output, notes to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from agreekit.cli.options import Output
from agreekit.inference.result import Result, note_line


def emit(shown: str | dict[str, Any], notes: Iterable[str]) -> None:
    print(shown if isinstance(shown, str) else json.dumps(shown, indent=2, allow_nan=False), flush=True)
    for note in notes:
        print(note_line(note), file=sys.stderr)


def emit_result(fit: Result, output: Output) -> None:
    asked = output.keywords()
    emit(fit.to_dict(**asked) if output.json else fit.summary(**asked), [*fit.notes, *fit.confint(**asked).notes])
