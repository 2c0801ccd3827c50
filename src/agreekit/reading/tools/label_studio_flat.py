"""Label Studio's JSON-MIN and CSV exports: a row for each annotation, with the task's data beside the answers."""

from collections.abc import Sequence
from typing import Any

from agreekit._util.text import listing, quote
from agreekit.messages.notices import Remedy, note
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.label_studio import add_value, length_of
from agreekit.reading.tools.outlines import rasterise
from agreekit.reading.tools.work import Work, unpacked

KEYS = {"id", "annotator", "annotation_id"}
_BOOKKEEPING = {*KEYS, "created_at", "updated_at", "lead_time", "agreement", "history", "reviews", "was_cancelled"}
_RESULT_FIELDS = {
    "choices",
    "taxonomy",
    "rating",
    "number",
    "labels",
    "rectanglelabels",
    "polygonlabels",
    "original_width",
}


def read(files: Files) -> Work | None:
    if not files.have(lambda row: row.keys() >= KEYS, flat=True):
        return None
    rows = [row for row in files.rows() if isinstance(row, dict)]
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _BOOKKEEPING]
    placed = {name for row in rows for name in _between_id_and_annotator(row)} if files.are_json else set()
    questions = [name for name in names if name in placed or _is_answered(name, rows)]
    if not questions:
        return None
    work = Work("Label Studio", "id", "annotator")
    if not placed and (others := [name for name in names if name not in questions]):
        sentence = f"Took {listing(map(quote, others))} for the task's data, since no two annotators differ there."
        work.notices.append(note("columns-aside", sentence, Remedy("If one is a question, name it in", rating=...)))
    for row in files.records(work):
        with work.record(task := row.get("id")):
            if str(row.get("was_cancelled")).lower() == "true":
                work.set_aside("cancelled annotation")
                continue
            if row.get("annotation_id") in (None, "") and row.get("annotator") in (None, ""):
                work.set_aside("unannotated task")
                continue
            answers: dict[str, Any] = {}
            for name in questions:
                if (values := _values(cell := unpacked(row.get(name)))) is None:
                    answers[name] = cell
                for value in values or ():
                    add_value(answers, name, value, task, length_of(row.get("text")), work)
            work.add(task, row.get("annotator"), answers, {name: row[name] for name in row if name not in questions})
    return rasterise(work, in_percent=True)


def _between_id_and_annotator(row: Record) -> list[str]:
    """JSON-MIN has the task's data before the id, and the answers after it."""
    names = list(row)
    return names[names.index("id") + 1 : names.index("annotator")] if row.keys() >= KEYS and names[0] != "id" else []


def _values(cell: Any) -> list[Record] | None:
    values = cell if isinstance(cell, list) else [cell]
    return values if all(isinstance(one, dict) and _RESULT_FIELDS & one.keys() for one in values) else None


def _is_answered(name: str, rows: Sequence[Record]) -> bool:
    """Whether the column holds results, or differs between two annotations of a task."""
    first: dict[str, Any] = {}
    cells = ((str(row.get("id")), row.get(name)) for row in rows)
    return any(_values(unpacked(cell)) or first.setdefault(task, cell) != cell for task, cell in cells)
