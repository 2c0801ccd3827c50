"""Amazon Mechanical Turk's batch results: a row for each assignment, with the answers in `Answer.` columns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from agreekit.reading.rows.filters import Condition
from agreekit.reading.table import name_key
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Choices, Work, unpacked

_ANSWER, _STATUS = "Answer.", "AssignmentStatus"


def read(files: Files) -> Work | None:
    if not files.have(_is_assignment, flat=True):
        return None
    rows = [row for row in files.rows() if isinstance(row, dict)]
    names = list(dict.fromkeys(name for row in rows for name in row if name.startswith(_ANSWER)))
    one_hot = _one_hot(names, rows)
    options = {name for group in one_hot.values() for name in group}
    # The user may name a column as the file does.
    asked_as = {name: name if name in (files.layout.rating or ()) else name.removeprefix(_ANSWER) for name in names}
    picks_status = any(name_key(one.column) == name_key(_STATUS) for one in Condition.all_of(files.layout.where))
    work = Work("MTurk", "HITId", "WorkerId", omits_empty=False)
    for row in files.records(work):
        if str(row.get(_STATUS)).strip().casefold() == "rejected" and not picks_status:
            work.set_aside("rejected assignment")
            continue
        answers: dict[str, Any] = {}
        for name in names:
            if isinstance(unpacked(row.get(name)), list | dict):
                work.fault("answer", f"of an unknown type in {name}", row.get("HITId"))
            elif name not in options or asked_as[name] == name:
                answers[asked_as[name]] = row.get(name)
        for question, group in one_hot.items():
            if any(row.get(name) is not None for name in group):
                answers[question] = Choices(label for name, label in group.items() if _flag(row.get(name)) == "true")
        work.add(row.get("HITId"), row.get("WorkerId"), answers, {key: row[key] for key in row if key not in asked_as})
    return work


def _is_assignment(row: Record) -> bool:
    return "HITId" in row and "WorkerId" in row and any(name.startswith(_ANSWER) for name in row)


def _flag(cell: Any) -> str:
    return "" if cell is None else str(cell).strip().casefold()


def _one_hot(names: list[str], rows: Sequence[Record]) -> dict[str, dict[str, str]]:
    """Radio buttons and checkboxes come as Answer.question.option, true or false. Gives each column's option."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        question, _, option = name.removeprefix(_ANSWER).partition(".")
        if option and all(_flag(row.get(name)) in ("true", "false", "") for row in rows):
            groups[question][name] = option
    return {question: group for question, group in groups.items() if len(group) > 1}
