"""Results to standard output or a file, notes to standard error."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agreekit.analyses.tables import Tabled, as_text
from agreekit.cli.options import Output, TableOutput, Weighting
from agreekit.errors import AgreementError
from agreekit.inference.result import Result, note_line
from agreekit.output.files import refuse_input_as_output, write_text
from agreekit.reading.formats.paths import files_of


def emit(shown: str | dict[str, Any], notes: Iterable[str], path: str | None = None, encoding: str = "utf-8") -> None:
    text = shown if isinstance(shown, str) else json.dumps(shown, indent=2, allow_nan=False)
    if path is None:
        print(text, flush=True)
    else:
        write_text(path, text + "\n", encoding)
    for note in notes:
        print(note_line(note), file=sys.stderr)


def emit_result(fit: Result, output: Output) -> None:
    asked = output.keywords()
    emit(fit.to_dict(**asked) if output.json else fit.summary(**asked), [*fit.notes, *fit.confint(**asked).notes])


def emit_tables(result: Tabled, output: TableOutput, table: str | None = None) -> None:
    if output.json and (output.csv or table):
        raise AgreementError("--json gives every table, so it does not go with --csv or --table. Leave one out.")
    if output.csv or (not output.json and (output.output or "").lower().endswith(".csv")):
        # Excel needs the byte-order mark to read a CSV file as UTF-8.
        emit(result.to_csv(table).rstrip("\n"), result.notes, output.output, "utf-8-sig")
    elif output.json:
        emit(result.to_dict(), result.notes, output.output)
    else:
        emit(result.summary() if table is None else as_text(result.table(table)), result.notes, output.output)


def guard_output(path: str | None, files: tuple[str, ...], how: Weighting) -> None:
    """Before any work is done."""
    if path is not None:
        refuse_input_as_output(path, [*(files_of(files) if files else []), *map(Path, filter(None, [how.weight]))])
