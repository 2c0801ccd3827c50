"""The export of doccano's early versions: all users in one file, each annotation with its user and its label's id."""

from collections import defaultdict
from typing import Any

from agreekit._util.text import show
from agreekit.messages.notices import warning
from agreekit.reading.texts import TextNames
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import MARKED, Choices, Drawn, Work, plain_fields


def read(files: Files) -> Work | None:
    if not files.have(lambda row: row.keys() >= {"text", "annotations", "annotation_approver"}):
        return None
    work, names = Work("doccano", "example", "user", omits_empty=False), TextNames()
    examples: list[tuple[str, int, str, Record, dict[Any, list[Any]]]] = []
    users: dict[str, dict[Any, None]] = defaultdict(dict)
    has_spans = False
    for row in files.records(work):
        with work.record(row.get("id")):
            task = names.next_of(work.file, row["text"])
            given: dict[Any, list[Any]] = defaultdict(list)
            if not isinstance(row["annotations"], list):
                raise TypeError(task)
            for one in row["annotations"]:
                place = one.get("start_offset"), one.get("end_offset")
                has_spans |= (is_span := place != (None, None))
                given[one["user"]] += (
                    work.span_in(row["text"], task, *place, one["label"]) if is_span else [show(one["label"])]
                )
            users[work.file] |= dict.fromkeys(given)
            examples.append((work.file, work.line, task, plain_fields(row, "meta"), given))
    if len({task for _, _, task, _, _ in examples}) < len(examples):
        sentence = (
            "The files share texts, and have only the numbers of the labels, which each doccano project counts afresh. "
            "Check that a number is the same label in all of them."
        )
        work.notices.append(warning("label-numbers", sentence))
    # Only the whole file tells who else might have opened a text.
    for work.file, work.line, task, about, by_user in examples:
        for user in users[work.file]:
            own = by_user.get(user, [])
            if has_spans and not all(isinstance(mark, tuple) for mark in own):
                work.fault("broken record", "", task)
            else:
                answer = Drawn(own) if has_spans else Choices(own)
                work.add(task, user, {"label": answer}, {**about, MARKED: "yes" if user in by_user else "no"})
    return work
