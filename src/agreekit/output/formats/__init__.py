"""The formats that a report can be written in, by the extension of a file's name."""

import json
import mimetypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agreekit._util.text import printable, unknown
from agreekit._util.writing import refuse_input_as_output, write_whole
from agreekit.messages.errors import AgreementError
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

    def save(self, report: Report, path: str | os.PathLike[str], syntax: Syntax) -> None:
        refuse_input_as_output(path, report.sources)
        content, earlier = self.for_file(report, syntax), Path(path)
        if (
            report.is_filled_in
            and self is not JSON
            and earlier.is_file()
            and earlier.read_bytes() not in (b"", content)
        ):
            raise AgreementError(
                f"{path} may hold decisions, and saving would erase them. Choose another name, or delete it first.",
                code="holds-decisions",
            )
        write_whole(path, content)


def _text(report: Report, syntax: Syntax) -> str:
    parts = [as_text(report), *(notice_line(notice, syntax) for notice in report.notices)]
    return "\n\n".join(filter(None, [*parts, printable(report.made_with or "")])) + "\n"


def _json(report: Report, syntax: Syntax) -> str:
    # Escaping all but ASCII also keeps control characters from a terminal.
    values = as_dict(report, syntax) | ({"made_with": report.made_with} if report.made_with else {})
    return json.dumps(values, indent=2, allow_nan=False, ensure_ascii=True) + "\n"


def _docx(report: Report, syntax: Syntax) -> bytes:
    from agreekit.output.formats.word import as_docx

    return as_docx(report)


def _xlsx(report: Report, syntax: Syntax) -> bytes:
    from agreekit.output.formats.excel import as_xlsx

    return as_xlsx(report, syntax)


def _picture(extension: str, report: Report, syntax: Syntax) -> bytes:
    if report.picture is None:
        raise AgreementError(
            f"This result has no plot to save as .{extension}. For its tables, choose .docx, .xlsx or .html.",
            code="unknown-format",
        )
    return report.picture().image(extension, report.made_with)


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
    **{extension: Format(partial(_picture, extension)) for extension in ("png", "svg", "pdf")},
}


def extension_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def format_of(path: str | os.PathLike[str]) -> Format:
    """Any other name gives text, unless programs would open it as a picture or a document."""
    extension, kind = extension_of(path), mimetypes.MimeTypes().guess_type(Path(path).name)[0] or ""
    if extension not in FORMATS and (kind.startswith("image/") or extension in ("doc", "xls", "odt", "ods", "pptx")):
        raise AgreementError(unknown("format", extension, FORMATS), code="unknown-format")
    return FORMATS.get(extension, TEXT)
