"""The formats that a report can be written in, by the extension of a file's name."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agreekit.messages.syntax import IN_PYTHON, Syntax
from agreekit.output.formats.latex import as_latex
from agreekit.output.formats.markdown import as_markdown
from agreekit.output.formats.plain import as_text, notice_line
from agreekit.output.formats.structured import as_csv, as_dict
from agreekit.output.formats.web import as_page
from agreekit.results.report import Report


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


def _docx(report: Report, syntax: Syntax) -> bytes:
    from agreekit.output.formats.word import as_docx

    return as_docx(report)


def _xlsx(report: Report, syntax: Syntax) -> bytes:
    from agreekit.output.formats.excel import as_xlsx

    return as_xlsx(report, syntax)


TEXT, JSON = Format(_text), Format(_json)
# Excel needs the byte-order mark to read a CSV file as UTF-8.
CSV = Format(lambda report, _: as_csv(report.table()), "utf-8-sig")

FORMATS = {
    "txt": TEXT,
    "json": JSON,
    "csv": CSV,
    "md": Format(lambda report, _: as_markdown(report)),
    "html": Format(lambda report, _: as_page(report)),
    "tex": Format(lambda report, _: as_latex(report)),
    "docx": Format(_docx),
    "xlsx": Format(_xlsx),
}


def extension_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def format_of(path: str | os.PathLike[str]) -> Format:
    return FORMATS.get(extension_of(path), TEXT)
