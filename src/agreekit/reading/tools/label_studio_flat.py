"""Label Studio's JSON-MIN and CSV exports: a row for each annotation, with the task's data beside the answers."""

from itertools import takewhile
from typing import Any

from agreekit._util.text import listing, quote
from agreekit.messages.notices import Remedy, warning
from agreekit.reading.tools.doubts import varies
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.label_studio import LABELS, WHOLE_TASK, add_value, longest_text
from agreekit.reading.tools.work import Drawn, Work, unpacked

KEYS = {"id", "annotator", "annotation_id"}
_BOOKKEEPING = {*KEYS, "created_at", "updated_at", "lead_time", "agreement", "history", "reviews", "was_cancelled"}
_RESULT_FIELDS = {*WHOLE_TASK, *LABELS, "start", "original_width"}


def read(files: Files) -> Work | None:
    if not files.have(lambda row: row.keys() >= KEYS, flat=True):
        return None
    rows = files.rows
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _BOOKKEEPING]
    placed = {name for row in rows for name in _between_id_and_annotator(row)} if files.are_json else set()
    results = {name for name in names if any(_values(unpacked(row.get(name))) for row in rows)}
    questions = [name for name in names if name in placed or name in results]
    work = Work("Label Studio", "id", "annotator", in_percent=True)
    work.data = dict.fromkeys(name for name in names if name not in questions)
    work.unsure = [] if placed else list(work.data)
    for row in files.records(work):
        with work.record(task := row.get("id")):
            if str(row.get("was_cancelled")).lower() == "true":
                work.set_aside("cancelled annotation")
                continue
            if row.get("annotation_id") in (None, "") and row.get("annotator") in (None, ""):
                work.set_aside("unannotated task")
                continue
            answers: dict[str, Any] = {}
            length = longest_text(map(row.get, work.data))
            for name in questions:
                if (values := _values(cell := unpacked(row.get(name)))) is None:
                    answers[name] = cell
                for value in values or ():
                    add_value(answers, name, value, task, length, work)
            work.add(task, row.get("annotator"), answers, {name: row[name] for name in row if name not in questions})
    plain = [name for name in questions if name not in results]
    # A task's own field 'id' keeps its place among the data, and the last column is always an answer.
    alike = list(takewhile(lambda name: name in plain and not varies(name, work, files.layout), questions[:-1]))
    if alike and not (files.layout.rating or files.layout.only):
        sentence = (
            f"No two annotators differ in {listing(map(quote, alike))}. JSON-MIN does not tell such answers from the "
            "task's data, as the full JSON export does."
        )
        others = [name for name in questions if name not in alike]
        work.notices.append(warning("data-or-answers", sentence, Remedy("To read only the others, add", only=others)))
    drawn = {name for entry in work.entries for name, one in entry.answers.items() if isinstance(one, Drawn)}
    if drawn and (
        loose := [name for name in [*plain, *work.unsure] if name in plain or varies(name, work, files.layout)]
    ):
        sentence = (
            f"This export does not say whether the answers in {listing(map(quote, loose))} are about the whole task or "
            "about one region. If they are about regions, their agreement means nothing. The full JSON export tells."
        )
        work.notices.append(warning("task-or-region", sentence))
    return work


def _between_id_and_annotator(row: Record) -> list[str]:
    """JSON-MIN has the task's data before the id, and the answers after it."""
    names = list(row)
    return names[names.index("id") + 1 : names.index("annotator")] if row.keys() >= KEYS and names[0] != "id" else []


def _values(cell: Any) -> list[Record] | None:
    values = cell if isinstance(cell, list) else [cell]
    return values if all(isinstance(one, dict) and _RESULT_FIELDS & one.keys() for one in values) else None
