"""Kinds of real table in which a slip, or a column about the raters, led to a wrong figure or hid the right one."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import agreekit as ak


def as_text(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def stop_of(source, **options):
    with pytest.raises(ak.AgreementError) as stopped:
        ak.table(ak.read_study(source, **options))
    return stopped.value.notice


def test_double_entries_in_a_retest_are_no_second_rater(write):
    rng = np.random.default_rng(0)
    first, second = rng.choice(list("abc"), (2, 30))
    rows = [(f"p{i}", visit, one) for visit, own in ((1, first), (2, second)) for i, one in enumerate(own)]
    options = {"subject": "id", "session": "visit", "rating": "answer"}
    expected = pytest.approx(cohen_kappa_score(first, second))
    assert (
        ak.table(ak.read_study(write(as_text("id,visit,answer", rows + rows[:4])), **options)).rows[0].estimate
        == expected
    )
    path = write(as_text("id,visit,answer", [*rows, ("p0", 1, "z")]))
    assert stop_of(path, **options).code == "conflicting-repeats"
    assert ak.table(ak.read_study(path, duplicates="first", **options)).rows[0].estimate == expected


def crowd(trait):
    """Each worker rates one batch, so what describes the workers differs between the batches too."""
    rng = np.random.default_rng(1)
    truth = rng.random(80) < 0.5
    return as_text(
        "item,worker,about,toxic",
        [
            (f"i{item}", f"w{worker}", trait(worker, item), int(truth[item] ^ (rng.random() < 0.1)))
            for worker in range(24)
            for item in range(worker // 6 * 20, worker // 6 * 20 + 20)
        ],
    )


def test_a_column_that_nearly_follows_the_rater_is_asked_about(write):
    def schooling(worker, item):
        return "other" if item == worker // 6 * 20 + worker % 6 else ("school", "college")[(worker + 1) // 6 % 2]

    notice = stop_of(write(crowd(schooling)))
    assert [remedy.options["rating"] for remedy in notice.remedies[:2]] == ["toxic", ["about", "toxic"]]


@pytest.mark.parametrize("options", [{}, {"rating": "toxic"}, {"rater": "worker"}, {"subject": "item"}])
def test_groups_of_raters_with_different_tasks_are_pooled_only_if_the_user_says_so(write, options):
    rng = np.random.default_rng(1)
    truth = {language: rng.random(60) < 0.5 for language in ("de", "en")}
    rows = [
        (f"i{item}", f"{language}{worker}", language, int(own[item] ^ (rng.random() < 0.1)))
        for language, own in truth.items()
        for worker in range(3)
        for item in range(60)
    ]
    path = write(as_text("item,worker,about,toxic", rows))
    offers = [one.options for one in stop_of(path, **options).remedies]
    assert offers[1]["facet"] == "about"
    apart, _, pooled = (ak.read_study(path, **options, **one) for one in offers[:3])
    assert [row.condition for row in ak.table(apart).rows] == ["de", "en"]
    for study in (pooled, ak.read_study(path, ignore="about")):
        assert (study.conditions, len(study["toxic"].raters)) == ((), 6)


def test_groups_of_raters_who_agree_with_each_other_need_no_question(write):
    path = write(crowd(lambda worker, _: ("junior", "senior")[worker % 2]))
    (notice,) = (one for one in ak.read_study(path).notices if one.code == "groups-of-raters")
    apart = ak.table(ak.read_study(path, **notice.remedies[0].options))
    assert [row.condition for row in apart.rows] == ["junior", "senior"]


def test_a_few_double_entries_do_not_hide_the_right_offer(write):
    rng = np.random.default_rng(2)
    truth = rng.integers(0, 4, (30, 3))
    rows = [
        (100 + work, skill, grader, "ABCD"[min(truth[work, at] + (rng.random() < 0.2), 3)])
        for grader in range(1, 6)
        for at, skill in enumerate(("Style", "Design", "Tests"))
        for work in range(30)
    ]
    rows += [(*row[:3], "F") for row in rows[:90:30]]
    offers = [one.options for one in ak.inspect(write(as_text("work,skill,participant_id,grade", rows))).readings]
    assert {"subject": "work", "variable": "skill", "rater": "participant_id", "rating": "grade"} in offers


def test_headers_in_both_orders_do_not_lose_variables_unasked():
    rng = np.random.default_rng(3)
    names = [f"coder{one}_{name}" for name in ("type", "tool") for one in (1, 2)]
    names += [f"{name}_coder{one}" for name in ("tone", "topic", "aim") for one in (1, 2)]
    truth = rng.choice(list("xyz"), (5, 40))
    sheet = {name: np.where(rng.random(40) < 0.2, "x", truth[at // 2]).tolist() for at, name in enumerate(names)}
    assert "in the other order" in stop_of(sheet).sentence


def test_a_survey_export_has_its_names_above_the_questions_and_the_codes(write):
    names = ["Coder_ID", "Post_ID", "Tone", "Topic"]
    questions = ["Coder ID", "Please insert the post ID", "How is the actor judged?", "Is the post about the economy?"]
    codes = ['"' + json.dumps({"ImportId": f"QID{at}"}).replace('"', '""') + '"' for at in range(4)]
    rows = [
        (who, post, ("Bad", "Good")[post % 3 == at], ("No", "Yes")[post % 4 == at])
        for at, who in enumerate("ABC")
        for post in range(15)
    ]
    study = ak.read_study(write(as_text(",".join(names), [questions, codes, *rows])))
    assert (study.variables, study["Tone"].subject_count) == (("Tone", "Topic"), 15)


def test_lists_of_votes_are_pointed_to_explode_first():
    with pytest.raises(ak.AgreementError) as stopped:
        ak.kappa({"rater1": [["x", "x", "y"], ["y", "y"]], "rater2": [["x"], ["y"]]})
    assert "explode" in stopped.value.notice.remedies[0].options


def test_the_means_of_one_raters_sessions_are_called_sessions():
    rng = np.random.default_rng(4)
    sheet = {
        f"{name}_{visit}": rng.normal(50, 9, 20).tolist() for name in ("jump", "grip") for visit in ("test", "retest")
    }
    means = ak.table(ak.read_study(sheet, pattern="{variable}_{session}")).means
    assert "rater" not in means.columns
    assert {row["session"] for row in means.records()} == {"test", "retest"}


def test_raters_whose_numbers_are_called_text_are_offered():
    rng = np.random.default_rng(5)
    decisions = rng.integers(1, 3, 18)
    sheet = {"title": [f"Paper {number}" for number in range(18)]}
    sheet |= {name: [1] * 17 + [2] for name in ("from_searches", "viewed", "response")}
    sheet |= {
        f"{who}_full_text_response": np.where(rng.random(18) < 0.1, 1, decisions).tolist() for who in ("lb", "ld")
    }
    offers = [one.options.get("raters") for one in ak.inspect(sheet).readings[:3]]
    assert ["lb_full_text_response", "ld_full_text_response"] in offers


def graded(names):
    """The grades in each file, and a text for each."""
    rng = np.random.default_rng(5)
    truth = rng.choice(list("abc"), 40)
    grades = {name: np.where(rng.random(40) < 0.7, truth, rng.choice(list("abc"), 40)) for name in names}
    return grades, {
        name: as_text("id,grade", ((f"s{i}", x) for i, x in enumerate(own))) for name, own in grades.items()
    }


@pytest.mark.parametrize("names", ["wave1 wave2", "survey_T1 survey_T2", "test retest", "pre post"])
def test_files_that_are_named_like_occasions_are_asked_about(write, names):
    grades, texts = graded(names.split())
    paths = [write(text, f"{name}.csv") for name, text in texts.items()]
    sessions, raters = (one.options for one in stop_of(paths).remedies[:2])
    assert (sessions["session"], raters["rater"]) == ("file", "file")
    (row,) = ak.table(ak.read_study(paths, session="file")).rows
    assert (row.comparison, row.estimate) == ("within raters", pytest.approx(cohen_kappa_score(*grades.values())))


@pytest.mark.parametrize("form", ["{who}_round{when}", "T{when}-{who}", "{who}{when}", "{who} wave {when}"])
def test_a_file_for_each_rater_and_session(write, form, tmp_path):
    names = {(who, when): form.format(who=who, when=when) for who in ("ann", "bo") for when in (1, 2)}
    grades, texts = graded(names.values())
    paths = [write(text, f"{name}.csv") for name, text in texts.items()]
    offers = [one.options for one in stop_of(paths).remedies]
    assert offers[-1]["rater"] == "file"
    ak.read_study(paths, **offers[0]).save(tmp_path / "study.toml")
    for study in (ak.read_study(paths, file_pattern=offers[0]["file_pattern"]), ak.read_study(tmp_path / "study.toml")):
        found = {row.comparison: row.estimate for row in ak.table(study).rows}
        for who in ("ann", "bo"):
            expected = cohen_kappa_score(grades[names[who, 1]], grades[names[who, 2]])
            assert found[f"within {who}"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "names", ["ann bo cy", "rater1 rater2", "labels_1 labels_2", "ann_round1 bo_round1", "a_x b_y"]
)
def test_other_files_are_the_raters(write, names):
    paths = [write(text, f"{name}.csv") for name, text in graded(names.split())[1].items()]
    assert ak.read(paths).raters == tuple(names.split())


def test_a_file_whose_name_does_not_fit_the_pattern_is_named(write):
    paths = [write(text, f"{name}.csv") for name, text in graded(["ann_r1", "ann_r2", "bo"])[1].items()]
    assert "'bo' is not built like" in stop_of(paths, file_pattern="{rater}_r{session}").sentence


def test_two_subjects_with_one_text_are_no_double_entries(write):
    rng = np.random.default_rng(6)
    rows = [
        (source, system, f"output {source}-{system if source > 1 else 'same'}", worker, rng.integers(100))
        for source in range(40)
        for system in ("north", "south")
        for worker in ("w1", "w2", "w3")
    ]
    path = write(as_text("sent_id,made_with,output,rater_id,simplicity", rows))
    offers = [one.options for one in stop_of(path).remedies]
    assert not any("duplicates" in one for one in offers)
    (right,) = (one for one in offers if one["subject"] == ["sent_id", "made_with"])
    assert ak.read(path, **right).subject_count == 80


def test_a_text_can_complete_the_id_where_raters_have_no_names(write):
    rng = np.random.default_rng(7)
    rows = [
        (story, f"It fails for reason {story} {reason}", *rng.integers(2, size=2))
        for story in range(20)
        for reason in range(1 + story % 2)
        for _ in range(3)
    ]
    path = write(as_text("story_id,explanation,clear,true_to_story", rows))
    assert stop_of(path).remedies[0].options["subject"] == ["story_id", "explanation"]


def test_the_moment_of_a_rating_is_no_factor(write):
    rng = np.random.default_rng(8)
    rows = [(coder, trial, f"w{trial % 9}", "abc"[trial * 7 % 11 % 3]) for coder in "xy" for trial in range(200)]
    rows = [(*row[:3], "d" if rng.random() < 0.2 else row[3]) for row in rows + rows[:12]]
    timed = [(f"2024-03-01 {at // 62:02}:{min(at % 62, 59):02}:00", *row) for at, row in enumerate(rows)]
    path = write(as_text("timestamp,coder,trial_id,word,heard", timed))
    assert stop_of(path).code == "conflicting-repeats"
    assert ak.read(path, duplicates="last").subject_count == 200


def test_a_stimulus_with_the_ratings_own_labels_is_asked_about(write):
    rng = np.random.default_rng(8)
    shown = rng.choice(list("abcd"), 100)
    rows = [
        (coder, trial, word, word if rng.random() < 0.8 else "a") for coder in "xy" for trial, word in enumerate(shown)
    ]
    offers = stop_of(write(as_text("coder,item,spoken,heard", rows))).remedies
    assert [one.options["rating"] for one in offers[:2]] == ["heard", ["spoken", "heard"]]


def test_row_numbers_that_start_again_are_no_variable(write):
    rng = np.random.default_rng(9)
    pairs = list(itertools.product(range(30), ("ann", "bo", "cy")))
    rows = [(at % 20, f"s{subject}", rater, rng.choice(list("ab"))) for at, (subject, rater) in enumerate(pairs)]
    assert ak.read_study(write(as_text(",item,rater,tone", rows))).variables == ("tone",)


def test_tuples_that_python_wrote_are_lists(write):
    sets = [[("cat", "dog"), ("cat",)], [(), ()], [("owl",), ("owl",)], [("dog",), ("dog", "owl")]]
    path = write(as_text("id,Ann,Bo", ((f"s{at}", *(f'"{one}"' for one in row)) for at, row in enumerate(sets))))
    expected = ak.krippendorff_alpha([list(map(set, row)) for row in sets], level="masi")
    assert float(ak.krippendorff_alpha(ak.read(path), level="masi")) == pytest.approx(float(expected))


def test_headers_that_fit_no_pattern_can_be_renamed(write, tmp_path):
    size, shape = np.random.default_rng(10).choice(list("abc"), (2, 2, 30))
    path = write(as_text("id,size_ann,size_bo,shape_ann,Bo Form", zip(range(30), *size, *shape, strict=True)))
    options = {"rename": {"bo form": "shape_bo"}, "pattern": "{variable}_{rater}"}
    ak.read_study(path, **options).save(tmp_path / "study.toml")
    for study in (ak.read_study(tmp_path / "study.toml"), ak.read_study(pd.read_csv(path), **options)):
        found = [row.estimate for row in ak.table(study).rows]
        assert found == pytest.approx([cohen_kappa_score(*size), cohen_kappa_score(*shape)])
    assert ak.read(tmp_path / "study.toml", rename={"bo form": "shape_cy"}, only="shape").raters == ("ann", "cy")
    assert "'Bo From'" in stop_of(path, rename="Bo From=shape_bo").sentence
    assert "two columns" in stop_of(path, rename="Bo Form=size_bo").sentence


def test_a_study_file_matches_rows_by_position_again(write, tmp_path):
    grades = graded(["ann", "bo"])[0]
    paths = [write(as_text("grade", own), f"{name}.csv") for name, own in grades.items()]
    ak.read_study(paths, join="position").save(tmp_path / "study.toml")
    assert float(ak.kappa(ak.read(tmp_path / "study.toml"))) == pytest.approx(cohen_kappa_score(*grades.values()))


def test_a_subject_under_two_conditions_counts_once_among_those_compared(write):
    rows = [
        (i, how, who, i % 2) for i in range(8) for how in ("ct", "mri") for who in ("ann", "bo") if i or who == "bo"
    ]
    study = ak.read_study(write(as_text("id,modality,rater,grade", rows)), condition="modality")
    assert (study.single().subject_count, study.single().compared_count) == (8, 7)
    assert "Not listed: 1 subject with no second rating." in ak.conflicts(study).notes


def test_tuples_of_numbered_labels_are_lists_too(write):
    sets = [[(1, 2), (1,)], [(), ()], [(3,), (3,)], [(2,), (2, 3)]]
    path = write(as_text("id,Ann,Bo", ((f"s{at}", *(f'"{one}"' for one in row)) for at, row in enumerate(sets))))
    expected = ak.krippendorff_alpha([list(map(set, row)) for row in sets], level="masi")
    assert float(ak.krippendorff_alpha(ak.read(path), level="masi")) == pytest.approx(float(expected))


def test_files_whose_names_are_only_sessions_are_one_raters(write):
    grades, texts = graded(["wave1", "wave2"])
    paths = [write(text, f"{name}.csv") for name, text in texts.items()]
    (row,) = ak.table(ak.read_study(paths, file_pattern="wave{session}")).rows
    assert (row.comparison, row.estimate) == ("within raters", pytest.approx(cohen_kappa_score(*grades.values())))


def test_files_of_several_raters_that_are_named_like_occasions_are_offered_as_sessions(write):
    grades = list(graded("abcd")[0].values())
    tables = (
        as_text("id,ann,bo", zip(map("s{}".format, range(40)), *own, strict=True)) for own in (grades[:2], grades[2:])
    )
    paths = [write(text, f"wave{number}.csv") for number, text in enumerate(tables, 1)]
    assert stop_of(paths).remedies[0].options == {"session": "file", "subject": "id", "raters": ["ann", "bo"]}


def test_renaming_hides_no_row_that_is_no_subject(write):
    first, second = graded("ab")[0].values()
    rows = list(zip(map("s{}".format, range(40)), first, second, strict=True))
    expected = pytest.approx(cohen_kappa_score(first, second))
    frame = pd.DataFrame([*rows, ("id", "ann", "bo")], columns=["id", "ann", "bo"])
    assert float(ak.kappa(ak.read(frame, rename={"ann": "cy"}))) == expected
    path = write(as_text("id,ann,bo", [*rows, ("", "", ""), ("signed", "A. N.", "B. O.")]))
    question = stop_of(path, rename="id=case")
    assert question.code == "stray-rows"
    assert float(ak.kappa(ak.read(path, rename="id=case", **question.remedies[0].options))) == expected


def test_timed_codes_in_a_file_for_each_rater_and_recording(write):
    rng = np.random.default_rng(11)
    rows = {
        (who, video): [(at + 0.5 + rng.random() / 4, at + 1.4, "abc"[(at + video) % 3]) for at in range(12)]
        for who in ("ann", "bo")
        for video in (1, 2)
    }
    paths = [write(as_text("start,stop,code", own), f"{who}_video{video}.csv") for (who, video), own in rows.items()]
    whole = write(as_text("coder,video,start,stop,code", [(*key, *row) for key, own in rows.items() for row in own]))
    options = stop_of(paths).remedies[0].options
    assert options["file_pattern"] == "{rater}_{subject}"
    expected = pytest.approx(float(ak.time_agreement(ak.read(whole))))
    assert float(ak.time_agreement(ak.read(paths, **options))) == expected
    assert float(ak.time_agreement(ak.read(paths, file_pattern="{rater}_{subject}"))) == expected


def test_an_export_for_each_rater_and_session(write, tmp_path):
    grades, _ = graded([f"{who}_round{when}" for who in ("ann", "bo") for when in (1, 2)])
    records = {
        name: [{"id": at, "text": f"text {at}", "label": [str(one)], "Comments": []} for at, one in enumerate(own)]
        for name, own in grades.items()
    }
    paths = [write("\n".join(map(json.dumps, own)), f"{name}.jsonl") for name, own in records.items()]
    sessions, *_, raters = (one.options for one in stop_of(paths).remedies)
    assert ak.read(paths, **raters).raters == tuple(grades)
    ak.read_study(paths, **sessions).save(tmp_path / "study.toml")
    found = {row.comparison: row.estimate for row in ak.table(ak.read_study(tmp_path / "study.toml")).rows}
    assert found["within ann"] == pytest.approx(cohen_kappa_score(grades["ann_round1"], grades["ann_round2"]))


SETS = [[{"a", "b"}, {"a"}], [set(), {"b"}], [{"c"}, {"c"}], [set(), set()], [{"a"}, set()], [{"b", "c"}, {"b", "c"}]]


def masi(data):
    return pytest.approx(float(ak.krippendorff_alpha(data, level="masi")))


def test_an_empty_cell_can_be_the_empty_set_in_a_wide_table(write):
    path = write(as_text("id,Ann,Bo", ((at, *(";".join(one) for one in row)) for at, row in enumerate(SETS))))
    assert masi(SETS) == float(ak.krippendorff_alpha(ak.read(path, separator=";", blank_as="[]")))
    assert "needs a label" in stop_of(write("id,Ann,Bo\n1,a,\n2,b,b\n3,a,b\n"), blank_as="").sentence


def test_empty_cells_among_written_lists_are_asked_about(write):
    rows = [
        (at, who, f'"{sorted(one)}"' if one else "")
        for at, row in enumerate(SETS)
        for who, one in zip("xy", row, strict=True)
    ]
    path = write(as_text("id,coder,tags", rows))
    empty, gaps = (ak.read(path, **one.options) for one in stop_of(path).remedies)
    assert masi(SETS) == float(ak.krippendorff_alpha(empty, level="masi"))
    assert masi([[one or None for one in row] for row in SETS]) == float(ak.krippendorff_alpha(gaps, level="masi"))


def test_groups_that_part_the_ratings_of_a_subject_get_a_warning():
    def codes(by):
        study = pd.read_csv(ak.EXAMPLE_STUDY).query("session == 1").drop(columns=["session", "size_mm"])
        return {one.code for one in ak.table(study, by=by).notices}

    assert "parted-subjects" in codes("grade") - codes("site")


def test_the_table_names_whoever_it_took_for_a_rater(write):
    grades = graded(["Ann", "Bo", "biopsy"])[0]
    found = ak.table(ak.read_study(write(as_text("Ann,Bo,biopsy", zip(*grades.values(), strict=True)))))
    assert "3 raters (Ann, Bo, biopsy)" in found.summary()


def test_an_offer_for_many_variables_leaves_out_all_that_it_set_aside(write):
    rng = np.random.default_rng(12)
    truth, names = rng.integers(2, size=(2, 60, 9)), ["tone", "spam", "joke", "threat", "irony", "slur", "plea", "myth"]
    rows = [
        (
            f"i{item}",
            f"w{worker}",
            "xy"[worker % 2],
            f"batch {item % 3}",
            *truth[worker % 2, item, 1:] ^ (rng.random(8) < 0.1),
        )
        for worker in range(6)
        for item in range(60)
    ]
    path = write(as_text(",".join(["item,worker,about,lot", *names]), rows))
    for offer in stop_of(path).remedies[:3]:
        assert ak.read_study(path, **offer.options).variables == tuple(names)


def test_cells_of_many_lines_do_not_mislead_the_search_for_the_delimiter(tmp_path):
    code = "\n".join(f"\\draw ({one},0) -- (1,1);" for one in range(37))
    table = pd.DataFrame({"id": range(40), "code": code, "comment": "fine; no more", "Ann": [1, 2] * 20, "Bo": 1})
    table.to_csv(path := tmp_path / "drawn.csv", index=False)
    assert ak.read(path, raters=["Ann", "Bo"]).subject_count == 40


def test_several_rows_of_a_codebook_under_the_header_are_no_subjects():
    rows = [[None, number, number % 3, number % 2] for number in range(1, 30)]
    book = [["Definition", "the paper", "what is used", "what is used"], ["Examples", "e.g. 7", "0 = none", "0 = none"]]
    table = pd.DataFrame([*book, *rows], columns=["Name", "id", "Ann", "Bo"])
    with pytest.raises(ak.AgreementError) as stopped:
        ak.read(table, raters=["Ann", "Bo"])
    assert ak.read(table, raters=["Ann", "Bo"], **stopped.value.notice.remedies[0].options).subject_count == 29


def test_the_design_counts_the_rows_of_one_variable():
    table = {"question": ["a"] * 20 + ["b"] * 20, "Ann": [1, 2] * 20, "Bo": [1, 2, 2, 2] * 10}
    assert ak.read_study(table, variable="question", raters=["Ann", "Bo"]).design.startswith("20 subjects x 2 raters")


def test_lists_that_repeat_a_label_can_be_read_as_sets():
    table = {"Ann": [["a", "a"], ["b"], ["a", "b"]], "Bo": [["a"], ["b", "b"], ["b"]]}
    with pytest.raises(ak.AgreementError) as stopped:
        ak.krippendorff_alpha(ak.read(table, scale="sets"))
    found = ak.read(table, scale="sets", **stopped.value.notice.remedies[1].options)
    as_sets = {name: list(map(set, own)) for name, own in table.items()}
    assert float(ak.krippendorff_alpha(found)) == pytest.approx(float(ak.krippendorff_alpha(as_sets)))
