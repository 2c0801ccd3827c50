"""Prodigy's JSON Lines: a line for each task and annotator."""

import re
from typing import Any

from agreekit.messages.notices import note, warning
from agreekit.reading.tools.files import Files, Record
from agreekit.reading.tools.work import Choices, Drawn, Mark, Work, plain_fields

# In the other interfaces, spans are shown to the annotator and cannot be changed.
_DRAWING = ("ner_manual", "spans_manual", "pos_manual", "image_manual", "audio_manual", "relations")
_COMPOSITE = ("blocks", "review", None)
# Without a named session, Prodigy names the annotator after the time at which the server was started.
_SITTING = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$")
_UNFINISHED = {"reject": "rejected answer", "ignore": "ignored task"}


def read(files: Files) -> Work | None:
    if not files.have(lambda task: "_input_hash" in task and "answer" in task):
        return None
    work = Work("Prodigy", "_input_hash", "_annotator_id", omits_empty=False)
    work.data = dict.fromkeys(("text", "image", "audio", "video"))
    views_with_spans = {str(task.get("_view_id")) for task in files.rows if "spans" in task or "audio_spans" in task}
    for task in files.records(work):
        with work.record(name := task.get("_input_hash")):
            if not isinstance(name, int | str):
                raise TypeError(name)
            view, verdict = task.get("_view_id"), task["answer"]
            draws = view in _DRAWING or (view in _COMPOSITE and str(view) in views_with_spans)
            compares = "accept" in task and "reject" in task and "options" not in task
            is_yes_or_no = compares or not (draws or "accept" in task or "options" in task or view == "text_input")
            if verdict != "accept" and not (is_yes_or_no and verdict == "reject"):
                work.set_aside(_UNFINISHED[verdict])
                continue
            answers: dict[str, Any] = {}
            if compares:
                name, answers["answer"] = f"{name} / {task.get('id', task.get('_task_hash'))}", _preferred(task)
            elif is_yes_or_no:
                # One input is put to the annotator once for each suggested label, and rejecting it is an answer.
                name, answers["answer"] = f"{name} / {task['_task_hash']}", verdict
            elif "accept" in task or "options" in task:
                picked = task.get("accept") or []
                answers["accept"] = Choices(map(str, picked if isinstance(picked, list) else [picked]))
                if (task.get("config") or {}).get("choice_style") == "multiple":
                    work.multiple.add("accept")
            if draws:
                spans = task.get("spans") or task.get("audio_spans") or ()
                answers["spans"] = Drawn(mark for span in spans for mark in _marks(span, task, work))
            for _ in task.get("relations") or ():
                work.set_aside("relation")
            about = {key: value for key, value in plain_fields(task, "meta").items() if key not in answers}
            work.add(name, task.get("_annotator_id") or task.get("_session_id") or work.file, answers, about)
    if sittings := [entry for entry in work.entries if _SITTING.search(entry.rater)]:
        sentence = "Prodigy named annotators after the times at which it was started"
        if len(files.contents) > 1:
            for entry in sittings:
                entry.rater = entry.file
            work.notices.append(note("sittings", f"{sentence}, so each file is taken for one rater."))
        else:
            advice = "so one person may count as several raters. Give a file for each person."
            work.notices.append(warning("sittings", f"{sentence}, {advice}"))
    return work


def _preferred(task: Record) -> Any:
    """The recipe `compare` puts two outputs under accept and reject at random, and `mapping` says which went where."""
    if "mapping" not in task:
        return task["answer"]
    return {button: output for output, button in task["mapping"].items()}[task["answer"]]


def _marks(span: Record, task: Record, work: Work) -> list[Mark]:
    name = task["_input_hash"]
    if "pattern" in span and "label" not in span:
        # A matcher put it there to catch the annotator's eye.
        work.set_aside("unlabelled highlight")
        return []
    if "points" not in span and "x" not in span:
        fields = name, span.get("start"), span.get("end"), span.get("label")
        return work.times(*fields) if "audio_spans" in task else work.span_in(task.get("text"), *fields)
    if span.get("type", "rect") != "rect" or "x" not in span:
        work.fault("shape", "of another kind than a rectangle", name)
        return []
    return work.box(name, span["x"], span.get("y"), span.get("width"), span.get("height"), span.get("label"))
