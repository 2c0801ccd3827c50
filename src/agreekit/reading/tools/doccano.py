"""doccano's JSON Lines: a file for each user. Ids differ between projects, so the files are joined on the text."""

from collections import Counter
from typing import Any

from agreekit.messages.errors import AgreementError
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Choices, Drawn, Mark, Work, plain_fields, text_length

_QUESTIONS = ("label", "labels", "cats", "entities")
_FIELDS = {"id", "text", "data", "Comments", "comments", "relations", "meta", *_QUESTIONS}
_SHOWN_CHARACTERS = 40


def read(files: Files) -> Work | None:
    if not files.have(_is_example):
        return None
    rows = [row for row in files.rows() if isinstance(row, dict)]
    if len(files.contents) < 2:
        if not files.layout.given() and all("Comments" in row and row.keys() <= _FIELDS for row in rows):
            raise AgreementError("A doccano file holds one user's work. Give a file for each user, or their folder.")
        return None
    drawn = {name for row in rows for name in _QUESTIONS if _holds_spans(row.get(name))}
    # Other programs write such files too, and may name the rater in a field. Only spans or comments are doccano's own.
    is_bare = all(row.keys() <= _FIELDS for row in rows) and not {"subject", "rating"} & set(files.layout.given())
    if files.layout.rater is not None or not (drawn or is_bare or any("Comments" in row for row in rows)):
        return None
    work = Work("doccano", "example", "user", omits_empty=False)
    names: dict[tuple[str, int], str] = {}
    times: Counter[tuple[str, str]] = Counter()
    for row in files.records(work):
        with work.record(row.get("id")):
            text = _text(row)
            # A text that was imported twice is two examples, taken in their order.
            times[work.file, text] += 1
            start = " ".join(text.split())[:_SHOWN_CHARACTERS]
            task = names.setdefault((text, times[work.file, text]), f"{len(names) + 1}: {start}")
            answers: dict[str, Any] = {}
            for name in filter(row.__contains__, _QUESTIONS):
                if name in drawn:
                    answers[name] = Drawn(mark for span in row[name] for mark in _marks(span, task, text, work))
                elif isinstance(row[name], list):
                    answers[name] = Choices(map(str, row[name]))
                else:
                    answers[name] = row[name]
            for _ in row.get("relations") or ():
                work.set_aside("relation")
            work.add(task, work.file, answers, plain_fields(row, "meta"))
    return work


def _text(row: Record) -> Any:
    return row.get("text", row.get("data"))


def _is_example(row: Record) -> bool:
    return "id" in row and isinstance(_text(row), str) and any(isinstance(row.get(name), list) for name in _QUESTIONS)


def _holds_spans(cell: Any) -> bool:
    return isinstance(cell, list) and any(
        (isinstance(one, list) and len(one) == 3) or (isinstance(one, dict) and "start_offset" in one) for one in cell
    )


def _marks(span: Any, task: str, text: str, work: Work) -> list[Mark]:
    start, end, label = map(span.get, ("start_offset", "end_offset", "label")) if isinstance(span, dict) else span
    return work.span(task, start, end, label, text_length(text))
