"""Label Studio's full JSON export: tasks, each with its annotations and predictions."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from agreekit._util.text import quote
from agreekit.reading.tools.files import Files
from agreekit.reading.tools.work import Choices, Drawn, Work, plain_fields, text_length

_SPANS = ("labels", "hypertextlabels")
_SHAPES = ("rectanglelabels", "rectangle", "polygonlabels", "polygon")
LABELS = ("labels", "rectanglelabels", "polygonlabels", "hypertextlabels", "htmllabels")
WHOLE_TASK = ("choices", "taxonomy", "rating", "number")
_OF_THE_MEDIUM = ("original_width", "original_height", "original_length")
_LINKS = ("http://", "https://", "s3://", "gs://", "azure-blob://", "/data/")


def read(files: Files) -> Work | None:
    if not files.have(lambda task: isinstance(task.get("data"), dict) and _annotations(task) is not None):
        return None
    work = Work("Label Studio", "id", "annotator", in_percent=True)
    seen: dict[Any, Any] = {}
    for task in files.records(work):
        with work.record(task.get("id")):
            name, data = task["id"], task["data"]
            if seen.setdefault(name, data) != data:
                work.clashes.append(name)
            about = {"data.id" if key == "id" else key: value for key, value in plain_fields(data).items()}
            work.data |= dict.fromkeys(about)
            length = longest_text(data.values())
            about |= plain_fields({"meta": task.get("meta") or {}}, "meta")
            for _ in task.get("drafts") or ():
                work.set_aside("draft")
            annotations = _annotations(task)
            if annotations is None:
                work.fault("broken record", "", name)
            elif not annotations:
                work.set_aside("unannotated task")
            for annotation in annotations or ():
                with work.record(name):
                    if annotation.get("was_cancelled") or annotation.get("skipped"):
                        work.set_aside("cancelled annotation")
                    elif annotation.get("last_action") == "rejected":
                        work.set_aside("rejected annotation")
                    else:
                        answers = _answers(annotation["result"], name, length, work)
                        work.add(name, _annotator(annotation.get("completed_by")), answers, about)
            for prediction in task.get("predictions") or ():
                if not isinstance(prediction, dict):
                    work.set_aside("contentless prediction")
                    continue
                with work.record(name):
                    model = f"model {prediction.get('model_version') or ''}".strip()
                    work.add(name, model, _answers(prediction["result"], name, length, work), about)
                    work.models.add(model)
    return work


def _annotations(task: Mapping[str, Any]) -> list[Any] | None:
    found = task.get("annotations", task.get("completions"))
    is_own = isinstance(found, list) and (not found or any(isinstance(one, dict) and "result" in one for one in found))
    return found if is_own else None


def _annotator(account: Any) -> Any:
    return account.get("email") or account.get("id") if isinstance(account, dict) else account


def _answers(results: list[Any], task: Any, length: float, work: Work) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    if not isinstance(results, list):
        raise TypeError(task)
    for result in results:
        kind = result["type"].lower()
        if kind == "textarea":
            work.set_aside("free-text answer")
        elif kind == "relation":
            work.set_aside("relation")
        elif kind not in (*_SPANS, *_SHAPES, *WHOLE_TASK):
            work.fault("result", f"of the unknown type {quote(kind)}", task)
        elif result.get("item_index"):
            work.fault("result", "on a later item of a task with several", task)
        elif not isinstance(result["from_name"], str):
            raise TypeError(task)
        else:
            value = {name: result[name] for name in _OF_THE_MEDIUM if name in result} | result["value"]
            add_value(answers, result["from_name"], value, task, length, work)
    return answers


def longest_text(data: Iterable[Any]) -> float:
    """An export does not say which field a question is about, and a task may hold only the link to its text."""
    texts = [one for one in data if isinstance(one, str | list | dict)]
    lengths = (math.inf if isinstance(one, str) and one.startswith(_LINKS) else text_length(one) for one in texts)
    return max(lengths, default=math.inf)


def add_value(
    answers: dict[str, Any], question: str, value: Mapping[str, Any], task: Any, length: float, work: Work
) -> None:
    """The flat exports have the same values without their types, so the fields tell the kind."""
    labels = next((value[name] for name in LABELS if name in value), None)
    if not isinstance(labels, list | None):
        raise TypeError(question)
    work.sized(task, value.get("original_width"), value.get("original_height"))
    kind = None if labels is not None else next((kind for kind in WHOLE_TASK if kind in value), None)
    if kind is not None:
        if "start" in value or "x" in value or "points" in value:
            work.fault("answer", "about a single region", task)
            return
        found = value[kind]
        if kind in ("choices", "taxonomy"):
            if not isinstance(found, list):
                raise TypeError(kind)
            found = Choices(" > ".join(map(str, one)) if isinstance(one, list) else str(one) for one in found)
        elif found is not None and not isinstance(found, int | float | str):
            raise TypeError(kind)
        if answers.setdefault(question, found) != found:
            work.fault("second answer", f"to {quote(question)} in one annotation", task)
    elif "x" in value and "height" in value:
        marks = answers.setdefault(question, Drawn())
        if value.get("rotation", 0) % 360:
            work.fault("rotated box", "", task)
            return
        for label in labels or ["box"]:
            marks += work.box(task, value["x"], value.get("y"), value.get("width"), value["height"], label)
    elif "points" in value:
        marks = answers.setdefault(question, Drawn())
        if value.get("closed") is False:
            work.fault("unfinished polygon", "", task)
        else:
            marks += [([[(x, y) for x, y in value["points"]]], str(label)) for label in labels or ["polygon"]]
    elif labels is not None and "start" in value and ("channel" in value or "original_length" in value):
        marks = answers.setdefault(question, Drawn())
        for label in labels or [None]:
            marks += work.times(task, value["start"], value.get("end"), label)
    elif labels is not None and "start" in value:
        marks = answers.setdefault(question, Drawn())
        work.check_edges(task, value.get("text"))
        # In HTML, `start` is the path of an element. Without the marked text, it may not be a place in the task's.
        place = value.get("globalOffsets", value) if isinstance(value["start"], str) else value
        limit = length if "text" in value else math.inf
        for label in labels or [None]:
            marks += work.span(task, place.get("start"), place.get("end"), label, limit)
    else:
        work.fault("result", f"of an unknown type in {quote(question)}", task)
