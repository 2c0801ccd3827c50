"""Exports that are easily misread. All are simulated."""

import json
import zipfile
from pathlib import Path

import pytest

import agreekit as ak

CASES = Path(__file__).parents[1] / "cases" / "exports"


def value(study, name=None):
    ratings = study[name or study.variables[-1]]
    is_drawn = (name or study.variables[-1]) in ("ner", "boxes") or "Marks" in type(ratings.scale.labels[0]).__name__
    return float(ak.object_agreement(ratings) if is_drawn else ak.kappa(ratings))


def said(study):
    return " ".join(study.notes)


def stop(source, **options):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read_study(source, **options)
    return caught.value.notice


def lines(records):
    return "\n".join(map(json.dumps, records))


def studio(user, tasks):
    def annotation(label):
        return {"completed_by": user, "result": [{"from_name": "q", "type": "choices", "value": {"choices": [label]}}]}

    return [{"id": name, "data": data, "annotations": [annotation(label)]} for name, data, label in tasks]


@pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
@pytest.mark.parametrize(
    ("file", "expected", "part"),
    [
        ("ls_tag_name.json", 0.5, "1 question"),
        ("ls_own_id_min.json", 0.5, "No two annotators differ in 'source'"),
        ("ls_per_region_min.json", 1, "'certainty' are about the whole task or about one region"),
        ("ls_hypertext_min.json", 6 / 7, "1 question"),
        ("ls_relation.json", 1, "Set aside 20 relations"),
        ("argilla_to_json.json", 0.2, "flatten=True"),
        ("argilla_no_users", 0.6374, "1 broken record: task 'r3' in record 4"),
        ("argilla_flat.csv", 1, "3 discarded responses, 5 draft responses"),
        ("argilla_v1.jsonl", 1, "8 discarded responses"),
        ("prodigy_sittings", 0.5, "each file is taken for one rater"),
    ],
)
def test_read_at_once(file, expected, part):
    study = ak.read_study(CASES / file)
    assert value(study) == pytest.approx(expected, abs=5e-5)
    assert part in said(study)


@pytest.mark.parametrize(
    ("file", "expected", "part"),
    [
        ("ls_csv_annotation_id", 1, "'bo' has '500'"),
        ("ls_json_two_projects", 1, "'bo' has '101'"),
        ("coco_dir", 14 / 15, "'bo' has 'upload/4/street0.jpg'"),
        ("doccano_all", 1, "30 tasks of 'admin', 'bo'"),
    ],
)
def test_a_stop_whose_first_offer_is_right(file, expected, part, tmp_path):
    notice = stop(CASES / file)
    assert part in notice.sentence
    study = ak.read_study(CASES / file, **notice.remedies[0].options)
    assert value(study) == pytest.approx(expected)
    study.save(tmp_path / "study.toml")
    assert value(ak.read_study(tmp_path / "study.toml")) == pytest.approx(expected)


def test_empty_doccano_texts_count_if_the_user_says_so():
    assert value(ak.read_study(CASES / "doccano_all", where="marked=*")) == pytest.approx(1 / 3)


def test_doccano_csv_holds_sets():
    assert set(ak.read(CASES / "doccano_csv").scale.labels) == {frozenset("ab"), frozenset("a"), frozenset("bc")}


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_counters_that_match_by_chance_are_not_joined(write, suffix):
    files = []
    for user, order in ((1, range(8)), (2, [*range(1, 8), 0])):
        tasks = [(at, {"text": f"secret words {item}" + " " * user}, "ab"[item % 2]) for at, item in enumerate(order)]
        rows = "".join(f"{at},{user},{at},{label},{data['text']}\n" for at, data, label in tasks)
        text = json.dumps(studio(user, tasks)) if suffix == "json" else "annotation_id,annotator,id,q,text\n" + rows
        files.append(write(text, f"{user}.{suffix}"))
    notice = stop(files)
    assert "different data" in notice.sentence
    study = ak.read_study(files, **notice.remedies[0].options)
    assert value(study) == 1
    assert "secret" not in notice.text() + said(study) + str(study["q"].identity)


def test_images_that_only_their_folders_tell_apart_stay_apart(write):
    tasks = [({"image": f"{pet}/{number}.jpg"}, pet) for pet in ("cat", "dog") for number in range(3)]
    files = [
        write(
            json.dumps(studio(user, [(10 * user + at, *task) for at, task in enumerate(tasks[::step])])), f"{user}.json"
        )
        for user, step in ((1, 1), (2, -1))
    ]
    study = ak.read_study(files, subject="image.key")
    assert (value(study), study["q"].subject_count) == (1, 6)


def test_files_with_one_annotator_are_offered_as_raters(write):
    text = json.dumps(studio(1, [(at, {"text": f"t {at}"}, "ab"[at % 2]) for at in range(4)]))
    files = [write(text, name) for name in ("ann.json", "bo.json")]
    assert ak.read(files, **stop(files).remedies[0].options).raters == ("ann", "bo")


def test_white_space_after_a_text_does_not_part_it(write):
    files = [
        write(lines({"id": at, "text": f"one two {at}{end}", "label": [[0, 3, "A"]]} for at in range(4)), name)
        for name, end in (("ann.jsonl", ""), ("bo.jsonl", " \n"))
    ]
    assert ak.read(files).subject_count == 4


@pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
@pytest.mark.parametrize("file", ["ls_tag_name.json", "ls_hypertext_min.json", "argilla_to_json.json"])
def test_an_export_in_a_list_is_read_as_its_file_is(file):
    records = json.loads((CASES / file).read_text())
    assert value(ak.read_study(records)) == value(ak.read_study(CASES / file))
    assert str(ak.table(records)) == str(ak.table(ak.read_study(records)))


@pytest.mark.parametrize("is_shuffled", [True, False])
def test_prodigy_comparisons_give_the_preferred_output(write, is_shuffled):
    def task(user, item):
        buttons = ("accept", "reject")[:: -1 if user == "bo" and is_shuffled else 1]
        own = {button: {"text": f"output {name}{item}"} for name, button in zip("AB", buttons, strict=True)}
        own |= {"mapping": dict(zip("AB", buttons, strict=True))} if is_shuffled else {}
        own |= {"_annotator_id": user, "_task_hash": f"{user}{item}", "answer": buttons[item % 2]}
        return {"id": item, "input": {"text": "a source"}, "_input_hash": 1, "_view_id": "compare", **own}

    study = ak.read_study(write(lines(task(user, item) for user in ("ann", "bo") for item in range(6)), "a.jsonl"))
    assert (value(study), study["answer"].subject_count) == (1, 6)
    assert set(study["answer"].scale.labels) == ({"A", "B"} if is_shuffled else {"accept", "reject"})


def test_prodigy_highlights_are_no_faults(write):
    spans = [{"start": 0, "end": 3, "pattern": 7}, {"start": 4, "end": 7, "pattern": 8, "label": "A"}]
    task = {"text": "one two", "_view_id": "blocks", "spans": spans, "answer": "accept"}
    tasks = (task | {"_input_hash": item, "_annotator_id": user} for user in ("ann", "bo") for item in range(3))
    study = ak.read_study(write(lines(tasks), "a.jsonl"))
    assert {one.code for one in study.notices} == {"work-set-aside", "reading"}
    assert study["spans"].scale.labels.tolist() == [((4, 7, "A"),)]


def test_a_text_that_prodigy_showed_once_for_each_question(write):
    tasks = (
        {"_input_hash": item, "_annotator_id": user, "part": part, "accept": [labels[item % 2]], "answer": "accept"}
        for part, given in {"tone": ("ab", "ab"), "topic": ("xy", "yx")}.items()
        for user, labels in zip(("ann", "bo"), given, strict=True)
        for item in range(6)
    )
    path = write(lines(tasks), "a.jsonl")
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(path)
    assert {"variable": "part"} in [one.options for one in caught.value.notice.remedies]
    study = ak.read_study(path, variable="part")
    assert [value(study, name) for name in ("tone", "topic")] == [1, -1]


@pytest.mark.parametrize("command", ["table", "inspect", "conflicts", "report"])
def test_no_output_quotes_the_text(run, tmp_path, command):
    path = tmp_path / "out.docx"
    options = {"inspect": (), "conflicts": ("--only", "cats")}.get(command, ("-o", path))
    ran = run(command, CASES / "doccano_text", *options)
    assert ran.status == 0
    written = zipfile.ZipFile(path).read("word/document.xml").decode() if path.exists() else ""
    assert not any(part in ran.out + ran.err + written for part in ("CONFIDENTIAL", "corpus"))


@pytest.mark.parametrize("shape", ["wide", "long", "files"])
def test_addresses_in_plain_tables_are_shown_only_when_asked_for(run, write, shape):
    given = {"bo@example.org": "aabbab", "ann@example.org": "aabbbb", "cy@example.org": "aabbaa"}
    if shape == "wide":
        files = [write("\n".join(map(",".join, [given, *zip(*given.values(), strict=True)])))]
    elif shape == "long":
        rows = (f"s{at},{name},{label}\n" for name, own in given.items() for at, label in enumerate(own))
        files = [write("item,annotator,label\n" + "".join(rows))]
    else:
        files = [
            write("item,label\n" + "".join(f"s{at},{label}\n" for at, label in enumerate(own)), f"{name}.csv")
            for name, own in given.items()
        ]
    for command in ("table", "diagnose", "inspect"):
        ran = run(command, *files)
        assert (ran.status, "@" in ran.out + ran.err) == (0, False)
    pair = float(ak.kappa(ak.read(files, raters=["rater1", "rater2"])))
    assert pair == float(ak.kappa(ak.read(files, raters=["ann@example.org", "bo@example.org"]))) == pytest.approx(2 / 3)
    assert set(ak.read(files, emails=True).raters) == set(given)
    assert run("judge", *files, "--judge", "cy@example.org").status == 0


def test_variables_joined_to_addresses_do_not_become_raters(write):
    header = ",".join(f"{variable}_{name}@example.org" for variable in ("size", "shape") for name in ("ann", "bo"))
    path = write(header + "\n1,1,a,a\n2,2,b,b\n3,2,a,b\n3,3,b,b\n")
    assert ak.read_study(path, pattern="{variable}_{rater}").variables == ("size", "shape")
