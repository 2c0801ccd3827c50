"""Argilla's records, with parallel lists of responses, users and statuses, or with the responses nested."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agreekit._util.text import quote
from agreekit.data.labels import loose_key
from agreekit.messages.notices import warning
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Drawn, Work, plain_fields, text_length, unpacked

_USERS = ".responses.users"
_BOOKKEEPING = ("id", "_server_id", "status", "inserted_at", "updated_at", "metadata")
_UNFINISHED = ("draft", "discarded", "pending")


def read(files: Files) -> Work | None:
    if not files.have(
        lambda row: any(str(name).endswith(_USERS) for name in row) or _is_nested(row) or _is_version_1(row), flat=True
    ):
        return None
    work = Work("Argilla", "id", "user", omits_empty=False)
    lacks_status = False
    for row in files.records(work):
        with work.record(task := row.get("id", row.get("_server_id", row.get("external_id") or work.line))):
            about = plain_fields(row, "fields", "metadata")
            about = {name: value for name, value in about.items() if ".responses" not in name}
            work.data |= dict.fromkeys(name for name in about if name not in _BOOKKEEPING and "suggestion" not in name)
            texts = [value for name, value in about.items() if isinstance(value, str)]
            length = max(map(text_length, texts)) if "fields" in row and texts else text_length(None)
            by_user: dict[Any, dict[str, Any]] = defaultdict(dict)
            if not (responses := list(_responses(row))):
                work.set_aside("unannotated record")
            for question, user, status, value in responses:
                lacks_status |= status is None
                state = loose_key(status or "submitted")
                if state == "submitted" and question in by_user[user]:
                    work.fault("second response", f"to {quote(question)} by one user", task)
                elif state == "submitted":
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
    if lacks_status:
        sentence = (
            "This export does not say which responses were submitted, so drafts and discarded ones count too. The flat "
            "export, from records.to_list(flatten=True), has each response's status."
        )
        work.notices.append(warning("status-unknown", sentence))
    return work


def _is_nested(row: Record) -> bool:
    return isinstance(row.get("responses"), dict) and isinstance(row.get("fields"), dict)


def _is_version_1(row: Record) -> bool:
    return "external_id" in row and any(
        isinstance(cell, list) and f"{name}-suggestion" in row for name, cell in row.items()
    )


def _unpacked(cell: Any) -> Any:
    """pandas writes a list into a CSV file as Python shows it."""
    if isinstance(cell := unpacked(cell), str) and cell.startswith("["):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            # An array is shown without commas, and Python would take its texts for one.
            return found if repr(found := ast.literal_eval(cell)) == cell else cell
    return cell


def _responses(row: Record) -> Iterator[tuple[str, Any, Any, Any]]:
    nested = (
        row["responses"]
        if "fields" in row and "responses" in row
        else {name: row[name] for name in row if f"{name}-suggestion" in row}
    )
    for question, responses in nested.items():
        yield from ((question, one["user_id"], one.get("status"), one["value"]) for one in responses or ())
    for question in dict.fromkeys(name.partition(".responses")[0] for name in row if ".responses" in name):
        users, values = (_unpacked(row.get(question + end)) or [] for end in (_USERS, ".responses"))
        statuses = _unpacked(row.get(f"{question}.responses.status")) or [None] * len(users)
        if not all(isinstance(one, list) for one in (users, values, statuses)):
            raise TypeError(question)
        yield from ((question, *parts) for parts in zip(users, statuses, values, strict=True))


def _suggestions(row: Record) -> Iterator[tuple[str, Any, Any]]:
    for question, one in (row.get("suggestions") or {}).items():
        yield question, one.get("agent"), one["value"]
    for name, value in row.items():
        if name.endswith(".suggestion") and value is not None:
            yield name.removesuffix(".suggestion"), row.get(f"{name}.agent"), _unpacked(value)
        elif name.endswith("-suggestion") and value is not None:
            yield name.removesuffix("-suggestion"), (row.get(f"{name}-metadata") or {}).get("agent"), value


def _answer(value: Any, task: Any, length: float, work: Work) -> Any:
    if isinstance(value, dict):
        # Version 1 keeps spans and rankings as parallel lists.
        value = [dict(zip(value, parts, strict=True)) for parts in zip(*value.values(), strict=True)]
    if not isinstance(value, list):
        return value
    if value and all(isinstance(one, dict) and "start" in one for one in value):
        spans = (work.span(task, one["start"], one.get("end"), one.get("label"), length) for one in value)
        return Drawn(mark for span in spans for mark in span)
    if all(isinstance(one, dict) for one in value):
        value = [one["value"] for one in sorted(value, key=lambda one: one["rank"])]
    # A ranking and a set of labels are both lists here. The analysis tells them apart, as for any cell with a list.
    return list(map(str, value))
