"""Amazon Mechanical Turk's batch results: a row for each assignment, with the answers in `Answer.` columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from agreekit.reading.rows.filters import has_condition
from agreekit.reading.table import globbed, matching, name_key
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Choices, Drawn, Work, unpacked

_ANSWER, _STATUS = "Answer.", "AssignmentStatus"
# Some batches have the whole form in this one column, as JSON.
_WHOLE_FORM = "Answer.taskAnswers"
# The drawing tools save the size of the image among the answers, and all workers would agree on it.
_NO_ANSWER = ".inputImageProperties."


def read(files: Files) -> Work | None:
    if not files.have(_is_assignment, flat=True):
        return None
    rows = list(map(_as_exported, files.rows))
    names = list(dict.fromkeys(name for row in rows for name in row if _is_answer(name)))
    one_hot = _one_hot(names, rows)
    options = {name for group in one_hot.values() for name in group}
    # The user may name a column as the file does.
    wanted = [name for name in (*(files.layout.rating or ()), *(files.layout.only or ())) if isinstance(name, str)]
    named = {names[place] for name in wanted if "." in name for place in globbed(name, names) or matching(name, names)}
    asked_as = {name: name if name in named else name.removeprefix(_ANSWER) for name in names}
    picks_status = has_condition(files.layout.where, _STATUS)
    work = Work("MTurk", "HITId", "WorkerId", omits_empty=False)
    work.data = dict.fromkeys(name for row in rows for name in row if name.startswith("Input."))
    for row in map(_as_exported, files.records(work)):
        if str(row.get(_STATUS)).strip().casefold() == "rejected" and not picks_status:
            work.set_aside("rejected assignment")
            continue
        with work.record(task := row.get("HITId")):
            if row.get(_WHOLE_FORM) is not None:
                raise ValueError(_WHOLE_FORM)
            answers = {
                asked_as[name]: _answer(name, row.get(name), task, work)
                for name in names
                if name not in options or asked_as[name] == name
            }
            for question, group in one_hot.items():
                if any(row.get(name) is not None for name in group):
                    answers[question] = Choices(one for name, one in group.items() if _flag(row.get(name)) == "true")
            work.add(task, row.get("WorkerId"), answers, {key: row[key] for key in row if key not in asked_as})
    return work


def _answer(name: str, cell: Any, task: Any, work: Work) -> Any:
    """Each of the Crowd HTML elements that gives a list saves it under a name of its own."""
    if not isinstance(items := unpacked(cell), list | dict):
        return cell
    if isinstance(items, list):
        if name.endswith(".labels") and all(isinstance(one, str) for one in items):
            return frozenset(items)
        if name.endswith(".boundingBoxes"):
            boxes = (map(one.get, ("left", "top", "width", "height", "label")) for one in items)
            return Drawn(mark for box in boxes for mark in work.box(task, *box))
        if name.endswith(".entities"):
            spans = (map(one.get, ("startOffset", "endOffset", "label")) for one in items)
            return Drawn(mark for span in spans for mark in work.span(task, *span))
    work.fault("answer", f"of an unknown type in {name}", task)
    return None


def _is_assignment(row: Record) -> bool:
    names = _as_exported(row)
    return "HITId" in names and "WorkerId" in names and any(name.startswith(_ANSWER) for name in (*names, *row))


def _as_exported(row: Record) -> Record:
    """With a column for each field of the form. MTurk writes {} for a field that was left empty."""
    own = {_own_name(name): None if cell == "{}" else cell for name, cell in row.items()}
    form = unpacked(own.get(_WHOLE_FORM))
    if isinstance(form, list) and len(form) == 1 and isinstance(form[0], dict):
        del own[_WHOLE_FORM]
        own |= _flattened(_ANSWER, form[0])
    return own


def _flattened(prefix: str, fields: Record) -> Iterator[tuple[str, Any]]:
    for name, cell in fields.items():
        if isinstance(cell, dict):
            yield from _flattened(f"{prefix}{name}.", cell)
        else:
            yield prefix + name, cell


def _is_answer(name: str) -> bool:
    return name.startswith(_ANSWER) and name != _WHOLE_FORM and _NO_ANSWER not in name


@lru_cache(maxsize=1 << 12)
def _own_name(name: str) -> str:
    """A spreadsheet or a script may have changed the letter case of the header."""
    usual = _ANSWER + name[len(_ANSWER) :] if name.casefold().startswith(_ANSWER.casefold()) else name
    return next((own for own in ("HITId", "WorkerId", _STATUS, _WHOLE_FORM) if name_key(own) == name_key(name)), usual)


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
