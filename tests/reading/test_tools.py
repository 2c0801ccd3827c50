"""The exports of annotation tools. Small ones are simulated here, after each tool's own layout."""

import csv
import json
import random
import re

import pytest

import agreekit as ak
from agreekit.data.labels import Marks


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, sorted({name for row in content for name in row}))
            writer.writeheader()
            writer.writerows(
                {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in r.items()} for r in content
            )
    else:
        path.write_text("\n".join(map(json.dumps, content)) if path.suffix == ".jsonl" else json.dumps(content))
    return path


def labels(ratings):
    return set(ratings.scale.labels.tolist())


def said(study):
    return " ".join(study.notes)


def answers_to_unopened(source):
    """F1 under each remedy of the stop: on the tasks with a mark, and on all."""
    with pytest.raises(ak.AgreementError) as caught:
        ak.read_study(source)
    assert caught.value.notice.code == "unopened-tasks"
    return [float(ak.object_agreement(ak.read_study(source, **one.options))) for one in caught.value.notice.remedies]


def result(name, kind, **value):
    return {"from_name": name, "to_name": "text", "type": kind, "value": value}


def task(number, *results, **more):
    annotations = [{"completed_by": place + 1, "result": own} for place, own in enumerate(results)]
    return {
        "id": number,
        "data": {"text": f"text {number:05}", "site": "AB"[number % 2]},
        "annotations": annotations,
        **more,
    }


def choice(label):
    return [result("tone", "choices", choices=[label])]


def simulated(seed):
    rng = random.Random(seed)
    truth = [rng.choice("abc") for _ in range(30)]
    return {name: [one if rng.random() < 0.7 else rng.choice("abc") for one in truth] for name in ("u1", "u2", "u3")}


def exports_of(sheet, folder):
    rows = [(item, name, label) for name, own in sheet.items() for item, label in enumerate(own)]
    by_item = list(enumerate(zip(*sheet.values(), strict=True)))
    flat = [
        {"text": f"t{i}", "id": i, "tone": label, "annotator": name, "annotation_id": 1, "lead_time": i}
        for i, name, label in rows
    ]
    yield saved(folder / "ls.json", [task(item, *map(choice, given)) for item, given in by_item])
    yield saved(folder / "min.json", flat)
    yield saved(folder / "ls.csv", flat)
    yield saved(
        folder / "prodigy.jsonl",
        [{"_input_hash": i, "_annotator_id": name, "accept": [label], "answer": "accept"} for i, name, label in rows],
    )
    parallel = [{"id": i, "q.responses": list(given), "q.responses.users": list(sheet)} for i, given in by_item]
    yield saved(folder / "argilla.jsonl", parallel)
    yield saved(folder / "argilla.csv", parallel)
    yield parallel
    yield saved(
        folder / "argilla.json",
        [
            {
                "id": i,
                "fields": {},
                "responses": {
                    "q": [{"user_id": name, "value": label} for name, label in zip(sheet, given, strict=True)]
                },
            }
            for i, given in by_item
        ],
    )
    yield saved(
        folder / "mturk.csv",
        [
            {"HITId": i, "WorkerId": name, **{f"Answer.q.{one}": one == label for one in "abc"}}
            for i, name, label in rows
        ],
    )
    yield [
        saved(
            folder / name / "all.jsonl",
            [{"id": 100 * place + i, "text": f"t{i}", "label": [label]} for i, label in enumerate(own)][
                :: 1 if place else -1
            ],
        )
        for place, (name, own) in enumerate(sheet.items())
    ]
    keyed = {name: dict(enumerate(own)) for name, own in sheet.items()}
    yield [saved(folder / "one.json", {"u1": keyed.pop("u1")}), saved(folder / "two.json", keyed)]


@pytest.mark.parametrize("seed", range(3))
def test_every_export_of_one_study_gives_the_kappa_of_its_sheet(tmp_path, seed):
    sheet = simulated(seed)
    for source in exports_of(sheet, tmp_path):
        assert float(ak.kappa(ak.read(source))) == pytest.approx(float(ak.kappa(sheet))), source
        assert ak.inspect(source).settled


def test_dotted_paths_reach_nested_fields_and_lists_of_records(tmp_path):
    sheet = simulated(0)
    rows = [
        {"doc": {"id": i}, "votes": [{"by": {"name": name}, "label": own[i]} for name, own in sheet.items()]}
        for i in range(30)
    ]
    ratings = ak.read(saved(tmp_path / "a.jsonl", rows), subject="doc.id", rater="votes.by.name", rating="votes.label")
    assert float(ak.kappa(ratings)) == pytest.approx(float(ak.kappa(sheet)))
    wide = [{"id": i, "by": {name: own[i] for name, own in sheet.items()}} for i in range(30)]
    assert float(ak.kappa(ak.read(saved(tmp_path / "b.json", wide), raters="by.*"))) == pytest.approx(
        float(ak.kappa(sheet))
    )


def test_label_studio_has_a_variable_for_each_question(tmp_path):
    results = [
        result("stars", "rating", rating=4),
        result("size", "number", number=2.5),
        result("tags", "choices", choices=["x", "y"]),
        result("kind", "taxonomy", taxonomy=[["animal", "cat"]]),
        result("names", "labels", start=0, end=4, text="text", labels=["A"]),
        result("things", "rectanglelabels", x=1, y=2, width=3, height=4, rectanglelabels=["B"]),
    ]
    others = [
        result("stars", "rating", rating=5),
        result("size", "number", number=1),
        result("kind", "taxonomy", taxonomy=[["plant"]]),
    ]
    study = ak.read_study(saved(tmp_path / "a.json", [task(1, results, others)]))
    assert {name: labels(study[name]) for name in study} == {
        "stars": {4, 5},
        "size": {1, 2.5},
        "tags": {frozenset("xy"), frozenset()},
        "kind": {"animal > cat", "plant"},
        "names": {Marks([(0, 4, "A")]), Marks()},
        "things": {Marks([(1, 2, 4, 6, "B")]), Marks()},
    }


def test_what_is_left_out_is_counted_and_faults_name_their_task(tmp_path):
    spans = [
        result("n", "labels", start=start, end=end, text="", labels=["A"]) for start, end in ((0, 2), (5, 3), (8, 99))
    ]
    flat = result("b", "rectanglelabels", x=1, y=1, width=0, height=4, rectanglelabels=["B"])
    tasks = [
        task(1, spans[:1], spans[:1], spans[:1], drafts=[{}]),
        task(2, spans, [flat]),
        task(3, [result("p", "ellipselabels")], None),
        7,
    ]
    tasks[0]["annotations"][0]["was_cancelled"] = tasks[0]["annotations"][1]["ground_truth"] = True
    study = ak.read_study(saved(tmp_path / "a.json", tasks))
    for part in (
        "1 draft",
        "1 cancelled annotation",
        "1 span with an end that is not after the start: task 2",
        "1 span outside the text: task 2",
        "1 box with no area: task 2",
        "unknown type ellipselabels: task 3",
        "2 broken records: task 3",
    ):
        assert part in said(study).replace("'", "")
    assert "5 ratings" in study["n"].describe()


def test_predictions_are_a_candidate_only_when_asked_for(tmp_path, run):
    sheet = simulated(1)
    tasks = [
        task(
            i,
            *(choice(own[i]) for own in sheet.values()),
            predictions=[{"model_version": name, "result": choice(sheet["u1"][i])} for name in ("old", "new")],
        )
        for i in range(30)
    ]
    path = saved(tmp_path / "a.json", tasks)
    assert ak.read(path).raters == ak.read(path, raters="*").raters == ("1", "2", "3")
    assert "60 predictions" in said(ak.read_study(path))
    assert set(ak.read(path, raters=["1", "model new"]).raters) == {"1", "model new"}
    for options in ((), ("--predictions",)):
        ran = run("judge", path, "--judge", "model new", *options)
        assert re.search(r"Panel:.*1, 2, 3(?!, model)", ran.out)


def test_filters_and_groups_use_the_fields_of_a_task(tmp_path):
    sheet = simulated(2)
    path = saved(tmp_path / "a.json", [task(i, *(choice(own[i]) for own in sheet.values())) for i in range(30)])
    expected = pytest.approx(float(ak.kappa({name: own[1::2] for name, own in sheet.items()})))
    assert float(ak.kappa(ak.read(path, where="site=B", only="tone"))) == expected
    assert float(ak.kappa(ak.read_study(path).groups("site")["B"])) == expected


def test_task_ids_of_different_projects_are_not_joined(tmp_path):
    first, second = (
        [task(i, choice("ab"[i])) for i in (0, 1)],
        [task(i, [], choice("ab"[i])) | {"id": 1 - i} for i in (0, 1)],
    )
    files = [saved(tmp_path / "a.json", first), saved(tmp_path / "b.json", second)]
    with pytest.raises(ak.AgreementError, match="different data"):
        ak.read(files)
    assert "2 subjects" in ak.read(files, subject="text").describe()


def test_addresses_are_shown_only_when_asked_for(data, run):
    path = data / "label_studio.json"
    for command in ("objects", "table", "inspect"):
        ran = run(command, path)
        assert ran.status == 0
        assert "@" not in ran.out + ran.err
    assert ak.read(path, only="label", emails=True).raters[0] == "annotator1@example.org"


def test_prodigy_rejections_are_answers_to_a_yes_or_no_task(tmp_path):
    rows = [
        {"_input_hash": 1, "_task_hash": number, "_view_id": "classification", "_annotator_id": name, "answer": answer}
        for name in "ab"
        for number, answer in enumerate(("accept", "reject", "ignore"))
    ]
    study = ak.read_study(saved(tmp_path / "a.jsonl", rows))
    assert (labels(study["answer"]), study["answer"].subject_count) == ({"accept", "reject"}, 2)
    assert "2 ignored tasks" in said(study)


def test_spans_are_the_same_from_every_tool(tmp_path):
    drawn = {"ann": [[(0, 3, "A"), (4, 7, "B")], []], "bo": [[(0, 3, "A")], [(0, 1, "B")]]}
    rows = [(name, i, f"one two {i}", spans) for name, own in drawn.items() for i, spans in enumerate(own)]

    def named(spans):
        return [{"start": start, "end": end, "label": label, "labels": [label]} for start, end, label in spans]

    for name, i, text, spans in rows:
        (folder := tmp_path / "brat" / name).mkdir(parents=True, exist_ok=True)
        (folder / f"{i}.txt").write_text(text)
        (folder / f"{i}.ann").write_text("".join(f"T1\t{label} {start} {end}\tx\r\n" for start, end, label in spans))
    cannot_tell = (
        tmp_path / "brat",
        [tmp_path / "brat" / name for name in drawn],
        [
            saved(
                tmp_path / f"{own}.jsonl",
                [{"id": i, "text": text, "label": spans} for name, i, text, spans in rows if name == own],
            )
            for own in drawn
        ],
    )
    for source in cannot_tell:
        assert answers_to_unopened(source) == pytest.approx([2 / 3, 2 / 4]), source
    for source in (
        saved(
            tmp_path / "p.jsonl",
            [
                {
                    "_input_hash": i,
                    "_annotator_id": name,
                    "_view_id": "ner_manual",
                    "answer": "accept",
                    "spans": named(spans),
                }
                for name, i, _, spans in rows
            ],
        ),
        saved(
            tmp_path / "l.csv",
            [{"id": i, "annotator": name, "annotation_id": 1, "n": named(spans) or None} for name, i, _, spans in rows],
        ),
        saved(
            tmp_path / "a.jsonl",
            [{"id": i, "n.responses": [named(spans)], "n.responses.users": [name]} for name, i, _, spans in rows],
        ),
    ):
        # One match, counted for both raters, among four spans.
        assert float(ak.object_agreement(ak.read_study(source))) == pytest.approx(2 / 4), source
    assert labels(ak.read(tmp_path / "brat", recode={"B": "A"}, where="marked=*")) >= {Marks([(0, 1, "A")])}


def test_coco_files_are_joined_on_names_and_not_on_ids(tmp_path):
    def own(first, second, boxes):
        return {
            "images": [{"id": first, "file_name": "a.jpg"}, {"id": second, "file_name": "b.jpg"}],
            "categories": [{"id": first, "name": "cat"}, {"id": second, "name": "dog"}],
            "annotations": [{"image_id": one, "category_id": one, "bbox": [1, 1, 5, 5]} for one in boxes],
        }

    files = [saved(tmp_path / "ann.json", own(1, 2, [1, 2])), saved(tmp_path / "bo.json", own(2, 1, [2]))]
    assert answers_to_unopened(files) == pytest.approx([1, 2 / 3])


@pytest.mark.parametrize(
    ("file", "f1"), [("brat", 0.891725), ("label_studio.json", 0.387662), ("boxes_coco.json", 0.611160)]
)
def test_known_f1(data, file, f1):
    assert float(ak.object_agreement(ak.read_study(data / file))) == pytest.approx(f1, abs=1e-6)


def test_mturk_rejections_are_set_aside_whatever_the_case_of_the_header(write):
    rows = "h1,a,Approved,x\nh1,b,Approved,x\nh1,c,Rejected,y\nh2,a,Approved,y\nh2,b,Approved,y\n"
    path = write("HITID,WORKERID,ASSIGNMENTSTATUS,ANSWER.LABEL\n" + rows)
    assert ak.read(path).raters == ak.read(path, rating="Answer.*").raters == ("a", "b")


def test_known_kappa_of_prodigy(data):
    fit = ak.kappa(ak.read(data / "prodigy.jsonl"))
    assert (float(fit), fit.compared_subjects) == (pytest.approx(0.6830, abs=5e-5), 593)


def test_each_rater_keeps_their_file(data):
    ratings = ak.read([data / "alttest" / f"mtbench_{kind}.json" for kind in ("humans", "models")])
    assert {("author_0", "mtbench_humans"), ("gpt-4o", "mtbench_models")} <= set(ratings.files_of_raters)
    panel = ak.kappa(ak.read(ratings.sources, raters=["author*", "expert*"]), estimator="ipw")
    assert panel.estimate["Fleiss"] == pytest.approx(0.4948, abs=5e-5)


def test_addresses_in_the_names_of_files_stay_out_of_a_report(tmp_path, run):
    for name in ("ann@example.org", "labels of bo@example.org"):
        rows = [{"id": i, "text": f"some text {i}", "label": [[0, 2 + i % len(name), "A"]]} for i in range(6)]
        saved(tmp_path / "export" / f"{name}.jsonl", rows)
    ran = run("report", tmp_path / "export", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "2 files or folders named by e-mail address" in page
    assert "example.org" not in page + ran.out + ran.err


def test_one_doccano_file_asks_for_the_others(tmp_path):
    path = saved(tmp_path / "admin.jsonl", [{"id": 1, "text": "one two", "label": [[0, 3, "A"]], "Comments": []}])
    with pytest.raises(ak.AgreementError, match="a file for each user"):
        ak.read(path)


def test_mturk_forms_in_one_column_and_fields_left_empty(tmp_path):
    given = {"w1": "aabb", "w2": "abbb"}
    rows = [
        {
            "HITId": f"h{hit}",
            "WorkerId": worker,
            "Answer.taskAnswers": [{"tone": {"a": label == "a", "b": label == "b"}}],
            "Answer.remark": "{}",
        }
        for worker, own in given.items()
        for hit, label in enumerate(own)
    ]
    study = ak.read_study(saved(tmp_path / "batch.csv", rows))
    assert study.variables == ("tone",)
    assert float(ak.kappa(study["tone"])) == pytest.approx((0.75 - 0.5) / 0.5)
    assert "unknown type" not in said(study)


def test_mturk_boxes_are_read_and_the_size_of_the_image_is_no_question(tmp_path):
    lefts = {"w1": [[0], [0, 50], []], "w2": [[1], [0], [20]]}
    rows = [
        {
            "HITId": f"h{hit}",
            "WorkerId": worker,
            "Answer.result.boundingBoxes": [
                {"left": left, "top": 0, "width": 10, "height": 10, "label": "stone"} for left in drawn
            ],
            "Answer.result.inputImageProperties.height": 100 + hit,
        }
        for worker, own in lefts.items()
        for hit, drawn in enumerate(own)
    ]
    study = ak.read_study(saved(tmp_path / "batch.csv", rows))
    assert study.variables == ("result.boundingBoxes",)
    assert float(ak.object_agreement(study)) == pytest.approx(2 * 2 / 6)


@pytest.mark.parametrize("in_one_column", [True, False])
def test_mturk_sets_of_labels_and_entities(tmp_path, in_one_column):
    def answers(tags, *starts):
        entities = [{"startOffset": start, "endOffset": start + 3, "label": "A"} for start in starts]
        if in_one_column:
            return {"ANSWER.TASKANSWERS": [{"tags": {"labels": list(tags)}, "names": {"entities": entities}}]}
        return {"Answer.tags.labels": list(tags), "Answer.names.entities": entities}

    given = {"w1": [answers("ab", 0, 5), answers("")], "w2": [answers("ba", 0), answers("c", 9)]}
    rows = [{"HITId": hit, "WorkerId": name, **one} for name, own in given.items() for hit, one in enumerate(own)]
    study = ak.read_study(saved(tmp_path / "batch.csv", rows))
    assert labels(study["tags.labels"]) == {frozenset("ab"), frozenset(), frozenset("c")}
    assert float(ak.object_agreement(study["names.entities"])) == pytest.approx(2 / 4)


def test_mturk_choices_between_bars_are_offered_as_sets(tmp_path):
    given = {"w1": ["a|b", "a", "b", "c|a"] * 3, "w2": ["b|a", "a", "b|c", "c"] * 3}
    rows = [{"HITId": hit, "WorkerId": w, "Answer.q": one} for w, own in given.items() for hit, one in enumerate(own)]
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(path := saved(tmp_path / "batch.csv", rows))
    assert frozenset("ab") in labels(ak.read(path, **caught.value.notice.remedies[0].options))


@pytest.mark.parametrize("spans", [True, False])
def test_early_doccano_names_the_user_in_each_annotation(tmp_path, spans):
    def example(number, **by_user):
        place = {"start_offset": 0, "end_offset": 3} if spans else {}
        annotations = [{"label": label, "user": int(user[1:]), **place} for user, label in by_user.items()]
        return {"id": number, "text": f"one {number}", "annotations": annotations, "annotation_approver": None}

    examples = [example(1, u1=7, u2=7), example(2, u1=8, u2=8), example(3, u1=7, u2=8), example(4, u1=7)]
    files = [saved(tmp_path / "a.jsonl", examples[:2]), saved(tmp_path / "b.jsonl", examples[2:])]
    for source in (saved(tmp_path / "all.jsonl", examples), files):
        if spans:
            assert answers_to_unopened(source) == pytest.approx([4 / 6, 4 / 7])
        else:
            assert float(ak.kappa(ak.read(source))) == pytest.approx(
                float(ak.kappa([[7, 7], [8, 8], [7, 8], [7, None]]))
            )


def test_label_numbers_of_two_early_doccano_projects_are_doubted(tmp_path):
    def project(user, texts):
        rows = [
            {"text": text, "annotations": [{"label": 1, "user": user}], "annotation_approver": None} for text in texts
        ]
        return saved(tmp_path / f"{user}.jsonl", rows)

    assert "label-numbers" in [one.code for one in ak.read_study([project(1, "ab"), project(2, "ab")]).notices]
