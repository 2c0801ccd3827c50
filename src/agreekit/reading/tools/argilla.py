"""Argilla's records, with parallel lists of responses, users and statuses, or with the responses nested."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agreekit._util.text import quote
from agreekit.data.labels import loose_key
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Drawn, Work, plain_fields, text_length, unpacked

_USERS = ".responses.users"
_UNFINISHED = ("draft", "discarded", "pending")


def read(files: Files) -> Work | None:
    if not files.have(lambda row: any(name.endswith(_USERS) for name in row) or _is_nested(row), flat=True):
        return None
    work = Work("Argilla", "id", "user", omits_empty=False)
    for row in files.records(work):
        with work.record(task := row.get("id", row.get("_server_id", work.line))):
            about = plain_fields(row, "fields", "metadata")
            about = {name: value for name, value in about.items() if ".responses" not in name}
            texts = [value for name, value in about.items() if isinstance(value, str)]
            length = max(map(text_length, texts)) if "fields" in row and texts else text_length(None)
            by_user: dict[Any, dict[str, Any]] = defaultdict(dict)
            for question, user, status, value in list(_responses(row)):
                state = loose_key(status or "submitted")
                if state == "submitted":
                    by_user[user][question] = _answer(value, task, length, work)
                elif state in _UNFINISHED:
                    work.set_aside(f"{state} response")
                else:
                    work.fault("response", f"with the unknown status {quote(status)}", task)
            for question, agent, value in _suggestions(row):
                work.models.add(model := f"model {agent or ''}".strip())
                by_user[model][question] = _answer(value, task, length, work)
            for user, answers in by_user.items():
                work.add(task, user, answers, about)
    return work


def _is_nested(row: Record) -> bool:
    return isinstance(row.get("responses"), dict) and isinstance(row.get("fields"), dict)


def _responses(row: Record) -> Iterator[tuple[str, Any, Any, Any]]:
    if _is_nested(row):
        for question, responses in row["responses"].items():
            yield from ((question, one["user_id"], one.get("status"), one["value"]) for one in responses)
    for question in (name.removesuffix(_USERS) for name in row if name.endswith(_USERS)):
        users, values = (unpacked(row[question + end]) or [] for end in (_USERS, ".responses"))
        statuses = unpacked(row.get(f"{question}.responses.status")) or [None] * len(users)
        if not all(isinstance(one, list) for one in (users, values, statuses)):
            raise TypeError(question)
        yield from ((question, *parts) for parts in zip(users, statuses, values, strict=True))


def _suggestions(row: Record) -> Iterator[tuple[str, Any, Any]]:
    for question, one in (row.get("suggestions") or {}).items():
        yield question, one.get("agent"), one["value"]
    for name, value in row.items():
        if name.endswith(".suggestion") and value is not None:
            yield name.removesuffix(".suggestion"), row.get(f"{name}.agent"), unpacked(value)


def _answer(value: Any, task: Any, length: float, work: Work) -> Any:
    if not isinstance(value, list):
        return value
    if value and all(isinstance(one, dict) and "start" in one for one in value):
        spans = (work.span(task, one["start"], one.get("end"), one.get("label"), length) for one in value)
        return Drawn(mark for span in spans for mark in span)
    if all(isinstance(one, dict) for one in value):
        value = [one["value"] for one in sorted(value, key=lambda one: one["rank"])]
    # A ranking and a set of labels are both lists here. The analysis tells them apart, as for any cell with a list.
    return list(map(str, value))
