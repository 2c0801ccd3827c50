"""One value of each kind of export is damaged at a time. What is lost has to be told, and nothing may crash."""

import copy
import csv
import io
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


def coco(**more):
    return {
        "images": [{"id": item, "file_name": f"{item}.jpg", "width": 9, "height": 9} for item in ITEMS],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [
            {"id": item, "image_id": item, "category_id": 1, "bbox": [1, 1, 5, 5], **more} for item in ITEMS
        ],
    }


def coco_with_raters():
    whole = coco()
    whole["images"] = [image | {"rater_list": [*USERS]} for image in whole["images"]]
    return whole | {"annotations": [one | {"rater": user} for one in whole["annotations"] for user in USERS]}


def form(item):
    return {
        "q": {"a": item % 2 == 0, "b": item % 2 == 1},
        "n": {"entities": [{"startOffset": 0, "endOffset": 3, "label": "A"}]},
        "b": {"boundingBoxes": [{"left": 1, "top": 1, "width": 5, "height": 5, "label": "B"}]},
    }


def early_doccano(item):
    annotations = [{"label": 1, "start_offset": 0, "end_offset": 3, "user": user} for user in USERS]
    return {"id": item, "text": f"one {item}", "annotations": annotations, "annotation_approver": None}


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
    "MTurk forms": each(lambda user, item: {"HITId": item, "WorkerId": user, "Answer.taskAnswers": [form(item)]}),
    "COCO": [coco(), coco()],
    "COCO with raters": [coco_with_raters()],
    "COCO polygons": [coco(segmentation=[[1, 1, 6, 1, 3, 6]]) for _ in USERS],
    "Prodigy comparisons": each(
        lambda user, item: {
            "_input_hash": 1,
            "id": item,
            "accept": {"text": "one"},
            "reject": {"text": "two"},
            "mapping": {"A": "accept", "B": "reject"},
            "answer": ("accept", "reject")[item % 2],
        }
    ),
    "doccano labels": each(lambda user, item: {"id": item, "text": f"one {item}", "label": ["a", "bc"[item % 2]]}),
    "early doccano": [[early_doccano(item) for item in ITEMS]],
    "spaCy": each(lambda user, item: [f"one {item}", {"entities": [[0, 3, "A"]]}]),
    "by rater": [{user: {f"s{item}": "ab"[item % 2] for item in ITEMS}} for user in USERS],
}
AS_CSV = {kind: EXPORTS[kind] for kind in ("JSON-MIN", "Argilla flat", "MTurk", "MTurk forms")} | {
    "doccano": each(
        lambda user, item: {"id": item, "text": f"one {item}", "label": "a#" + "bc"[item % 2], "Comments": ""}
    )
}
BRAT = "T1\tA 0 3\tone\nT2\tB 4 7;8 9\ttwo 0\nR1\tLink Arg1:T1 Arg2:T2\n"
SLIPS = ("", "\n", "\t", " ", ",", '"', "[", "}", ";", "-", "x", "9" * 400, "\x00")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()} for row in rows)
    return text.getvalue()


def texts_of(files, suffix):
    written = {"json": json.dumps, "csv": as_csv, "jsonl": lambda rows: "\n".join(map(json.dumps, rows))}[suffix]
    return {f"{user}.{suffix}": written(content) for user, content in zip(USERS, files, strict=False)}


def outcome(texts, folder):
    """How many ratings and marks were read, and what was said."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    study = ak.read_study(folder)
    cells = [cell for name in study for cell in study[name].to_frame()["rating"].to_list()]
    marks = sum(isinstance(part, dict) for cell in cells if isinstance(cell, list) for part in cell)
    return len(cells) + marks, {note for name in study for note in (*study.notes, *study[name].notes)}


def loses_in_silence(texts, folder, sound):
    try:
        read, notes = outcome(texts, folder)
    except ak.AgreementError:
        return False
    return read < sound[0] and not notes - sound[1]


@pytest.mark.parametrize(
    ("kind", "suffix"), [*((kind, "json") for kind in EXPORTS), *((kind, "csv") for kind in AS_CSV)]
)
def test_a_damaged_value_gives_no_traceback_and_no_uncounted_loss(kind, suffix, tmp_path):
    whole = (AS_CSV if suffix == "csv" else EXPORTS)[kind]
    rng, sound = random.Random(kind), outcome(texts_of(whole, suffix), tmp_path)
    for _ in range(ROUNDS):
        files, damage = copy.deepcopy(whole), rng.choice(DAMAGE)
        file = rng.choice(files)
        holder, key = rng.choice([place for place in places(file) if suffix == "json" or place[0] is not file])
        was, holder[key] = holder[key], damage
        if damage is GONE:
            del holder[key]
        # A shorter list is a sound export of less work, and Prodigy leaves out an empty list of spans.
        is_sound = (damage is GONE and isinstance(holder, list)) or (key == "spans" and (damage is GONE or not damage))
        is_sound |= damage == [] and isinstance(was, list)
        is_sound |= damage is GONE and kind == "by rater"
        assert not loses_in_silence(texts_of(files, suffix), tmp_path, sound) or is_sound, (key, was, damage)


AS_TEXT = {
    "brat": {
        f"{user}/{item}.{suffix}": text
        for user in USERS
        for item in ITEMS
        for suffix, text in (("ann", BRAT), ("txt", f"one two {item}"))
    },
    **{f"{kind} CSV": texts_of(files, "csv") for kind, files in AS_CSV.items()},
    **{f"{kind} lines": texts_of(EXPORTS[kind], "jsonl") for kind in ("Prodigy spans", "doccano", "Argilla flat")},
    "Label Studio": texts_of(EXPORTS["Label Studio"], "json"),
}


@pytest.mark.parametrize("kind", AS_TEXT)
def test_a_damaged_character_gives_no_traceback_and_no_uncounted_loss(kind, tmp_path):
    whole = AS_TEXT[kind]
    rng, sound = random.Random(kind), outcome(whole, tmp_path)
    for _ in range(ROUNDS):
        text = whole[name := rng.choice(list(whole))]
        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice(SLIPS) + text[at + 1 :]
        # Prodigy keeps fields of any name, so a misspelled "spans" is a sound task with none.
        is_sound = damaged.count('"spans"') < text.count('"spans"')
        assert not loses_in_silence(whole | {name: damaged}, tmp_path, sound) or is_sound, damaged


@pytest.mark.parametrize(("kind", "old", "new"), [("brat", "one\n", "one "), ("MTurk CSV", ",a\n", ", \n")])
def test_lines_that_run_together_and_blank_answers_are_counted(kind, old, new, tmp_path):
    sound = outcome(AS_TEXT[kind], tmp_path)
    name, text = next(iter(AS_TEXT[kind].items()))
    read, notes = outcome(AS_TEXT[kind] | {name: text.replace(old, new, 1)}, tmp_path)
    assert (read, len(notes - sound[1])) == (sound[0] - 1, 1)
