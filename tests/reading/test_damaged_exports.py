"""One value of each kind of export is damaged at a time. What is lost has to be told, and nothing may crash."""

import copy
import json
import random

import pytest

import agreekit as ak

USERS, ITEMS = ("ann", "bo"), range(4)
GONE = object()
DAMAGE = (GONE, None, 7, -1, 2.5, 10**400, float("nan"), True, "", "x", [], [None], [[1]], {}, {"a": 1})
ROUNDS = 120


def studio():
    def results(item):
        values = {
            "choices": {"choices": ["ab"[item % 2]]},
            "labels": {"start": 0, "end": 3, "text": "one", "labels": ["A"]},
            "rectanglelabels": {"x": 1, "y": 1, "width": 5, "height": 5, "rectanglelabels": ["B"]},
        }
        return [{"from_name": kind, "to_name": "text", "type": kind, "value": value} for kind, value in values.items()]

    def task(item):
        annotations = [{"completed_by": user, "result": results(item)} for user in USERS]
        return {"id": item, "data": {"text": f"one two {item}"}, "annotations": annotations}

    return [list(map(task, ITEMS))]


def each(record):
    return [[record(user, item) for item in ITEMS] for user in USERS]


def span():
    return {"start": 0, "end": 3, "label": "A", "labels": ["A"]}


def argilla(record):
    return [[{"id": item, **record("ab"[item % 2])} for item in ITEMS]]


def coco():
    return {
        "images": [{"id": item, "file_name": f"{item}.jpg", "width": 9, "height": 9} for item in ITEMS],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": item, "image_id": item, "category_id": 1, "bbox": [1, 1, 5, 5]} for item in ITEMS],
    }


def responses(label):
    return [{"user_id": user, "value": label, "status": "submitted"} for user in USERS]


EXPORTS = {
    "Label Studio": studio(),
    "JSON-MIN": each(
        lambda user, item: {"text": f"one {item}", "id": item, "n": [span()], "annotator": user, "annotation_id": 1}
    ),
    "Prodigy choices": each(
        lambda user, item: {"_input_hash": item, "_annotator_id": user, "accept": ["ab"[item % 2]], "answer": "accept"}
    ),
    "Prodigy spans": each(
        lambda user, item: {"_input_hash": item, "_view_id": "ner_manual", "spans": [span()], "answer": "accept"}
    ),
    "doccano": each(lambda user, item: {"id": item, "text": f"one {item}", "label": [[0, 3, "A"]], "Comments": []}),
    "Argilla flat": argilla(
        lambda label: {
            "q.responses": [label] * 2,
            "q.responses.users": [*USERS],
            "q.responses.status": ["submitted"] * 2,
        }
    ),
    "Argilla nested": argilla(lambda label: {"fields": {"text": "one"}, "responses": {"q": responses(label)}}),
    "Argilla 1": argilla(lambda label: {"external_id": None, "q": responses(label), "q-suggestion": None}),
    "MTurk": each(lambda user, item: {"HITId": item, "WorkerId": user, "Answer.q": "ab"[item % 2]}),
    "COCO": [coco(), coco()],
}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def outcome(files, folder):
    """How many ratings and marks were read, and what was said."""
    paths = [folder / f"{user}.json" for user in USERS[: len(files)]]
    for path, content in zip(paths, files, strict=True):
        path.write_text(json.dumps(content))
    study = ak.read_study(paths)
    cells = [cell for name in study for cell in study[name].to_frame()["rating"].to_list()]
    return sum(1 + (len(cell) if isinstance(cell, list) else 0) for cell in cells), {
        note for name in study for note in (*study.notes, *study[name].notes)
    }


@pytest.mark.parametrize("kind", EXPORTS)
def test_damage_gives_no_traceback_and_no_uncounted_loss(kind, tmp_path):
    rng, (whole, usual) = random.Random(kind), outcome(EXPORTS[kind], tmp_path)
    for _ in range(ROUNDS):
        files, damage = copy.deepcopy(EXPORTS[kind]), rng.choice(DAMAGE)
        holder, key = rng.choice(list(places(rng.choice(files))))
        was, holder[key] = holder[key], damage
        if damage is GONE:
            del holder[key]
        try:
            read, notes = outcome(files, tmp_path)
        except ak.AgreementError:
            continue
        # A shorter list is a sound export of less work, and Prodigy leaves out an empty list of spans.
        is_sound = (damage is GONE and isinstance(holder, list)) or (key == "spans" and (damage is GONE or not damage))
        is_sound |= damage == [] and isinstance(was, list)
        assert read >= whole or notes - usual or is_sound, (key, was, damage)
