"""The formats that a report can be written in, by the extension of a file's name."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agreekit.errors import AgreementError
from agreekit.findings import Report
from agreekit.output.plain import as_text, notice_line
from agreekit.output.structured import as_csv, as_dict
from agreekit.syntax import IN_PYTHON, Syntax


@dataclass(frozen=True)
class Format:
    render: Callable[[Report, Syntax], str | bytes]
    encoding: str = "utf-8"

    def for_file(self, report: Report, syntax: Syntax = IN_PYTHON) -> bytes:
        content = self.render(report, syntax)
        return content if isinstance(content, bytes) else content.encode(self.encoding, "backslashreplace")


def _text(report: Report, syntax: Syntax) -> str:
    return "\n\n".join([as_text(report), *(notice_line(notice, syntax) for notice in report.notices)]) + "\n"


def _json(report: Report, syntax: Syntax) -> str:
    # Escaping all but ASCII also keeps control characters from a terminal.
    return json.dumps(as_dict(report, syntax), indent=2, allow_nan=False, ensure_ascii=True) + "\n"


TEXT, JSON = Format(_text), Format(_json)
# Excel needs the byte-order mark to read a CSV file as UTF-8.
CSV = Format(lambda report, _: as_csv(report.table()), "utf-8-sig")

# None stands for a format with no renderer yet, whose programs would not open plain text.
FORMATS: dict[str, Format | None] = {"txt": TEXT, "json": JSON, "csv": CSV}
FORMATS |= dict.fromkeys(("md", "html", "xlsx", "docx", "tex"))


def extension_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def format_of(path: str | os.PathLike[str]) -> Format:
    extension = extension_of(path)
    chosen = FORMATS.get(extension, TEXT)
    if chosen is None:
        known = ", ".join(f".{name}" for name, found in FORMATS.items() if found)
        page = " For a web page, use `report()`." if extension == "html" else ""
        raise AgreementError(
            f"This result cannot be saved as .{extension}. Choose a name that ends in one of {known}.{page}",
            code="unknown-format",
        )
    return chosen
