"""A file of texts for each rater, as doccano and spaCy have. Ids differ between projects, so the text joins them."""

from itertools import chain
from typing import Any

from agreekit._util.text import show
from agreekit.data.marks import as_marks, surely_marks
from agreekit.messages.errors import AgreementError
from agreekit.reading.layout import Layout
from agreekit.reading.texts import TextNames
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import MARKED, Choices, Drawn, Mark, Work, plain_fields
from agreekit.reading.words import suggests

_QUESTIONS = ("label", "labels", "cats", "entities")
_CSV_HEADER = {"id", "text", "label", "Comments"}
_FIELDS = {"id", "text", "data", "Comments", "comments", "relations", "meta", *_QUESTIONS}


def read(files: Files) -> Work | None:
    is_csv = not files.are_json and files.have(lambda row: row.keys() >= _CSV_HEADER, flat=True)
    if not (is_csv or files.have(_has_text_and_list)):
        return None
    is_doccano = is_csv or files.have(_is_example)
    rows = files.rows
    if len(files.contents) < 2:
        if is_doccano and not files.layout.given() and all("Comments" in row and row.keys() <= _FIELDS for row in rows):
            raise AgreementError("A doccano file holds one user's work. Give a file for each user, or their folder.")
        return None
    drawn = dict.fromkeys(name for row in rows for name, cell in row.items() if _holds_marks(name, cell))
    if not is_doccano and (not drawn or _names_its_raters(rows, files.layout)):
        return None
    # Other programs write such files too, and may name the rater in a field. Only spans or comments are doccano's own.
    is_bare = all(row.keys() <= _FIELDS for row in rows) and not {"subject", "rating"} & set(files.layout.given())
    has_comments = any("Comments" in row for row in rows)
    if files.layout.rater not in (None, "file" if is_csv else None) or not (drawn or is_bare or has_comments):
        return None
    work = Work("doccano" if is_doccano else "texts with spans", "example", "user", omits_empty=not is_doccano)
    names, questions = TextNames(), dict.fromkeys([*(_QUESTIONS if is_doccano else ()), *drawn])
    for row in files.records(work):
        with work.record(row.get("id")):
            text = _text(row)
            if is_csv:
                text, row = show(text or ""), {**row, "label": _split(row["label"])}
            if not text.strip():
                raise ValueError(text)
            task = names.next_of(work.file, text if drawn else text.strip())
            answers: dict[str, Any] = {}
            for name in (name for name in questions if row.get(name) is not None):
                if name in drawn:
                    answers[name] = Drawn(
                        mark for span in as_marks(row[name]) for mark in _marks(span, task, text, work)
                    )
                elif isinstance(row[name], list):
                    answers[name] = Choices(map(str, row[name]))
                elif isinstance(row[name], dict):
                    raise TypeError(name)
                else:
                    answers[name] = row[name]
            for _ in row.get("relations") or ():
                work.set_aside("relation")
            if is_doccano and not answers:
                raise KeyError(task)
            about = plain_fields(row, "meta")
            if is_doccano:
                about[MARKED] = "yes" if any(row[name] not in ([], "") for name in answers) else "no"
            work.add(task, work.file, answers, about)
    return work


def _split(cell: Any) -> list[str]:
    """doccano's CSV has # between the labels of a set."""
    return [] if cell is None else show(cell).split("#")


def _names_its_raters(rows: list[Any], layout: Layout) -> bool:
    """Then the files are parts of one table, and need not be raters."""
    names = set(chain.from_iterable(rows))
    return bool(layout.rating or names & {*(layout.raters or ())}) or any(suggests(name, "rater") for name in names)


def _text(row: Record) -> Any:
    return row.get("text", row.get("data"))


def _has_text_and_list(row: Record) -> bool:
    return isinstance(_text(row), str) and any(isinstance(cell, list) for cell in row.values())


def _is_example(row: Record) -> bool:
    return "id" in row and isinstance(_text(row), str) and any(isinstance(row.get(name), list) for name in _QUESTIONS)


def _holds_marks(name: str, cell: Any) -> bool:
    """Under doccano's names, faulty spans count too, so that they are never taken for labels."""
    if name in _QUESTIONS and isinstance(cell, list):
        for one in cell:
            if (isinstance(one, list) and len(one) == 3) or (
                isinstance(one, dict) and {"start", "start_offset"} & {*one}
            ):
                return True
    return surely_marks(cell)


def _marks(mark: Mark, task: str, text: str, work: Work) -> list[Mark]:
    if len(mark) == 5:
        left, top, right, bottom, label = mark
        return work.box(task, left, top, right - left, bottom - top, label)
    start, end, label = mark if len(mark) == 3 else (None, None, None)
    return work.span_in(text, task, start, end, label)
