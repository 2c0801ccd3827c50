"""The one way to join the files of an export. A tool's ids count only where the tasks' data bear them out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from agreekit._util.text import count, listing, quote, show, without_addresses
from agreekit.data.labels import as_number
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note, warning
from agreekit.reading.layout import Layout
from agreekit.reading.texts import hidden_name
from agreekit.reading.tools.work import Drawn, Work

# A task of one file, as (file, id).
Task = tuple[str, Any]
_KEY = ".key"
# Label Studio puts eight hexadecimal digits before the name of an upload.
_PATH = re.compile(r"(?:[^\n]*[/\\=])?(?:[0-9a-f]{8}-(?![0-9a-f]{4}-))?([^/\\?=\n]+\.[a-zA-Z]\w{1,4})(?:\?\S*)?")
_SHOWN = 3


def join(work: Work, layout: Layout) -> None:
    """Names the tasks by the key that was asked for, or stops if their ids are in doubt."""
    wanted = str(layout.subject[0]) if layout.subject and len(layout.subject) == 1 else ""
    if len({entry.file for entry in work.entries}) > 1 or work.clashes:
        people = {entry.rater for entry in work.entries} - work.models
        by_file = {"rater": "file"} if len(people) == 1 and not (work.models or layout.rater or layout.session) else {}
        if layout.subject is None:
            _check_ids(work, by_file)
        if by_file:
            raise AgreementError(
                "Every file names the same annotator, as happens when each person has their own installation.",
                Remedy("If each file is one rater's work, add", **by_file),
                code="one-annotator",
            )
    if wanted.endswith(_KEY) and wanted.removesuffix(_KEY) in work.data:
        _rename(work, wanted.removesuffix(_KEY))


def _check_ids(work: Work, by_file: dict[str, str]) -> None:
    tasks = list(dict.fromkeys((entry.file, entry.task) for entry in work.entries))
    files_with = Counter(task for _, task in tasks)
    keys = {field: _keys(work, field) for field in work.data}
    # A field in which most tasks are alike, such as a site or an answer, identifies none.
    keys = {field: found for field, found in keys.items() if 2 * len(found) > len(tasks)}
    groups = {field: _shared(found.items()) for field, found in keys.items()}
    fields = sorted((field for field in groups if groups[field]), key=lambda field: -len(groups[field]))
    parted = [group for group in (groups[fields[0]] if fields else ()) if len({task for _, task in group}) > 1]
    clashes = [*work.clashes, *(task for group in parted for _, task in group if files_with[task] > 1)]
    for group in _shared((task, task[1]) for task in tasks):
        known = [{found[task] for task in group} for found in keys.values() if all(task in found for task in group)]
        if known and all(len(values) > 1 for values in known):
            clashes.append(group[0][1])
    if not (clashes or parted) and (len(files_with) < len(work.entries) or work.models):
        return
    offers = [
        Remedy(
            f"To match {count(len(groups[field]), 'task')} by {quote(field)}, apart from folders, upload prefixes and "
            "surrounding white space, add",
            subject=field + _KEY,
            **by_file,
        )
        for field in fields[:_SHOWN]
    ]
    if clashes:
        finding = f"The same task id stands for different data ({listing(map(quote, dict.fromkeys(clashes)))})"
    elif parted:
        finding = f"The files have {count(len(parted), 'task')} in common under different ids"
        if len(parted) < sum(times > 1 for times in Counter(entry.task for entry in work.entries).values()):
            work.notices.append(warning("unmatched-ids", f"{finding}. They count as different subjects.", *offers))
            return
    else:
        finding = "The files have no task id in common"
    ids: dict[str, list[str]] = defaultdict(list)
    for file, task in tasks:
        ids[file].append(quote(task))
    examples = "; ".join(f"{quote(file)} has {listing(own, most=_SHOWN)}" for file, own in list(ids.items())[:6])
    raise AgreementError(
        without_addresses(f"{finding}, as in exports of different projects: {examples}."),
        *offers,
        Remedy("To match the tasks by any other field, or by their ids after all, name it in", subject=...),
        code="ids-clash",
    )


def _shared(keyed: Iterable[tuple[Task, Any]]) -> list[list[Task]]:
    groups: dict[Any, list[Task]] = defaultdict(list)
    for task, key in keyed:
        groups[key].append(task)
    return [group for group in groups.values() if len(group) > 1]


def _keys(work: Work, field: str) -> dict[Task, tuple[bool, str]]:
    """Whether each task's value is a file's name, and the value, where no other task of its file has the same."""
    # White space before a text moves its spans, so such texts are not the same.
    is_marked = any(isinstance(answer, Drawn) for entry in work.entries for answer in entry.answers.values())
    texts = {
        (entry.file, entry.task): value.rstrip() if is_marked else value.strip()
        for entry in work.entries
        # A number may be one more counter.
        if isinstance(value := entry.about.get(field), str) and value.strip() and as_number(value) is None
    }
    names = {task: _file_name(text) for task, text in texts.items()}
    # Such as cats/1.jpg and dogs/1.jpg, which only their folders tell apart.
    repeated = {name for (_, name), times in Counter((task[0], names[task]) for task in names).items() if times > 1}
    are_paths = all(names.values())
    keys = {
        task: (True, name) if are_paths and name not in repeated else (False, texts[task])
        for task, name in names.items()
    }
    times = Counter((task[0], key) for task, key in keys.items())
    return {task: key for task, key in keys.items() if times[task[0], key] == 1}


def _file_name(text: str) -> str:
    found = _PATH.fullmatch(unquote(text.strip())) if len(text) < 4096 else None
    return found[1] if found else ""


def _rename(work: Work, field: str) -> None:
    keys, sizes = _keys(work, field), work.sizes
    unmatched, work.sizes = {}, defaultdict(set)
    for entry in work.entries:
        if (task := (entry.file, entry.task)) not in keys:
            unmatched[task] = quote(entry.task)
        is_path, key = keys.get(task, (False, task))
        name = show(key) if is_path else hidden_name(show(key))
        work.sizes[name] |= sizes[entry.task]
        entry.task, entry.about = name, {**entry.about, work.subject: entry.task}
    work.subject = field + _KEY
    work.notices.append(note("joined", f"Matched the tasks by {quote(field)}."))
    if unmatched:
        sentence = (
            f"Left {count(len(unmatched), 'task')} unmatched ({listing(unmatched.values())}), whose {quote(field)} is "
            "missing, is a number or occurs twice in one file."
        )
        work.notices.append(warning("unmatched-ids", sentence))
