"""Keys that stand inside an id, in nested records, in repeated headers, or beside a likelier-looking column."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import agreekit as ak

RATERS = ["Ann", "Bo", "Cy"]


def grades(truth, seed=0):
    """Subjects x raters."""
    generator = np.random.default_rng(seed)
    knows = generator.random((len(truth), 3)) < 0.8
    return np.where(knows, np.asarray(truth)[:, None], generator.integers(1, 5, knows.shape))


def truths(size, seed=1):
    return np.random.default_rng(seed).integers(1, 5, size)


def offers(source):
    found = ak.inspect(source)
    assert not found.settled
    return [dict(reading.options) for reading in found.readings[:3]]


def with_ids(ids, truth):
    return pd.DataFrame(grades(truth), columns=RATERS).assign(id=ids)[["id", *RATERS]]


def as_long(table):
    return table.melt("id", var_name="rater", value_name="rating")


DAYS = [f"day{day}_case{case}" for day in (1, 30) for case in range(40)]


@pytest.mark.parametrize("layout", [pd.DataFrame.copy, as_long])
def test_a_session_inside_the_ids_is_asked_about_and_read_as_its_column_would_be(layout, tmp_path):
    table = with_ids(DAYS, np.tile(truths(40), 2))
    layout(table).to_csv(path := tmp_path / "days.csv", index=False)
    study = ak.read_study(path, **offers(path)[0])
    apart = table.assign(day=table.id.str.split("_").str[0], id=table.id.str.split("_").str[1])
    expected = ak.table(ak.read_study(apart, subject="id", session="day", raters=RATERS)).to_frame()
    assert len(expected) > 1
    study.save(saved := tmp_path / "study.toml")
    for found in (study, ak.read_study(saved)):
        assert ak.table(found).to_frame()["estimate"].to_list() == pytest.approx(expected["estimate"].to_list())
    assert ak.read(path, subject="id").subject_count == 80


def test_numbers_that_start_again_at_each_site_need_no_question():
    ids = [f"{site}-{number:02}" for site in "AB" for number in range(40)]
    assert ak.read(with_ids(ids, truths(80))).subject_count == 80


def test_ids_without_a_common_mark_cannot_be_split():
    with pytest.raises(ak.AgreementError, match="cannot be split"):
        ak.read(with_ids(["a_1", "b_1_2", "c"], [1, 2, 3]), split="id")


@pytest.fixture
def articles(tmp_path):
    """Thirty articles with one or two sentences, each with its votes."""
    given = grades(truths(45))
    votes = iter(
        [[{"worker_id": name, "response": int(one)} for name, one in zip(RATERS, row, strict=True)] for row in given]
    )
    records = [
        {
            "article": f"a{number}",
            "sentences": [{"n": f"s{number}{part}", "votes": next(votes)} for part in "xy"[: 1 + number % 2]],
        }
        for number in range(30)
    ]
    (path := tmp_path / "articles.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path, float(ak.kappa(given))


def test_a_path_may_lead_through_lists_within_lists(articles):
    path, expected = articles
    keys = {"subject": "sentences.n", "rater": "sentences.votes.worker_id", "rating": "sentences.votes.response"}
    assert float(ak.kappa(ak.read(path, **keys))) == pytest.approx(expected)


def test_the_records_of_a_nested_list_are_offered_as_ratings(articles):
    path, expected = articles
    assert float(ak.kappa(ak.read(path, **offers(path)[0]))) == pytest.approx(expected)


def test_a_variable_is_no_comment_for_having_text_in_its_name():
    table = as_long(with_ids(range(30), truths(30))).rename(columns={"rating": "tone"})
    table["text_label"] = np.where(grades(truths(30, seed=2)).T.ravel() > 2, "spam", "ham")
    assert ak.read_study(table).variables == ("tone", "text_label")


def test_keys_without_repeats_are_offered_before_a_text_that_two_subjects_share():
    table = as_long(with_ids(range(200), truths(200)))
    table = table.assign(
        bbc=1000 + table.id // 4,
        engine=table.id.mod(4).map("wxyz".__getitem__),
        output=[f"text {max(one, 1)}" for one in table.id],
    )
    first = offers(table.loc[table.id != 7, ["bbc", "engine", "output", "rater", "rating"]])[0]
    assert "bbc" in np.ravel(first["subject"])
    assert first["rating"] == "rating"


def test_a_named_rater_whose_subjects_take_three_columns_is_offered():
    generator = np.random.default_rng(3)
    videos = pd.DataFrame({"id": generator.integers(100, 140, 70), "batch": generator.integers(1, 4, 70)})
    videos = videos.assign(room=generator.choice(list("pqrstu"), 70)).drop_duplicates()
    table = videos.merge(pd.DataFrame({"coder": RATERS}), how="cross").assign(score=grades(truths(len(videos))).ravel())
    assert ak.read(table, **offers(table)[0]).rating_count == len(table)


def test_a_form_that_repeats_its_questions_has_a_header_and_a_subject_for_each_block(tmp_path):
    tone, warmth = grades(truths(12)), grades(truths(12, seed=5), seed=6)
    cells = np.stack([tone.T, warmth.T], axis=2).reshape(3, -1)
    lines = [["Your ID", *["Tone", "Warmth"] * 12], *([name, *row] for name, row in zip(RATERS, cells, strict=True))]
    (path := tmp_path / "form.csv").write_text("\n".join(",".join(map(str, line)) for line in lines) + "\n")
    study = ak.read_study(path, rater="Your ID", pattern="{variable}_{subject}")
    assert [float(ak.kappa(study[name])) for name in ("Tone", "Warmth")] == pytest.approx(
        [float(ak.kappa(tone)), float(ak.kappa(warmth))]
    )


def test_a_gold_column_is_not_among_the_raters_of_the_first_offer():
    truth = truths(200)
    table = pd.DataFrame(grades(truth), columns=RATERS).assign(
        gold=truth, a=100 + truths(200, 7), b=100 + truths(200, 8)
    )
    assert offers(table)[0]["raters"] == RATERS


def test_ids_without_a_mark_are_cut_around_their_numbers():
    table = with_ids([f"P{number:02}{side}" for number in range(40) for side in "LR"], truths(40).repeat(2))
    assert offers(table)[0]["split"] == "id"
    eyes = ak.kappa(ak.read(table, split="id", subject=["id.2", "id.3"]))
    assert eyes.se == pytest.approx(ak.kappa(table[RATERS], cluster=np.arange(80) // 2).se)


def headlines(size):
    return [f"A headline that is long enough to be prose, number {number}" for number in range(size)]


def test_a_text_that_repeats_evenly_is_the_id_where_the_raters_have_no_names():
    tone, stance = grades(truths(120)), grades(truths(120, seed=2), seed=3)
    table = pd.DataFrame({"Title": np.repeat(headlines(120), 3), "q1": tone.ravel(), "q2": stance.ravel()})
    study = ak.read_study(table, **offers(table)[0])
    assert [float(ak.krippendorff_alpha(study[name])) for name in ("q1", "q2")] == pytest.approx(
        [float(ak.krippendorff_alpha(given)) for given in (tone, stance)]
    )


def test_the_text_that_was_shown_is_no_variable_although_one_copy_was_edited():
    table = as_long(with_ids(range(40), truths(40))).assign(model_response=headlines(40) * 3)
    table.loc[3, "model_response"] += " (sic)"
    assert ak.read_study(table).variables == ("rating",)


def test_true_and_false_beside_a_word_are_labels_in_json_as_in_csv(tmp_path):
    table = as_long(with_ids(range(40), truths(40)))
    table["rating"] = table.rating.map({1: True, 2: False, 3: True, 4: "Tie"})
    table.to_json(tmp_path / "votes.json", orient="records")
    table.to_csv(tmp_path / "votes.csv", index=False)
    first, second = (float(ak.kappa(ak.read(tmp_path / name))) for name in ("votes.json", "votes.csv"))
    assert first == pytest.approx(second)


@pytest.mark.parametrize(("words", "option"), [(["x"], "missing"), (["2a", "2b", "3a"], "scale")])
def test_many_words_among_few_numbers_are_first_offered_as_categories(write, words, option):
    rows = ["1,1", "2,2", "1,2", "2,1", *(f"1,{word}" for word in words)]
    with pytest.raises(ak.AgreementError) as error:
        ak.read(write("\n".join(["Ann,Bo", *rows, ""])))
    assert list(error.value.notice.remedies[0].options) == [option]


def test_a_split_leaves_the_other_columns_their_positions():
    table = with_ids(DAYS, np.tile(truths(40), 2))
    assert ak.read(table, split="id", subject=["id.1", "id.2"], raters=[2, 3]).raters == ("Bo", "Cy")


def test_addresses_in_the_parts_of_ids_are_hidden():
    table = as_long(with_ids(range(20), truths(20)))
    table = pd.DataFrame({"id": table.id.astype(str) + "|" + table.rater + "@example.org", "label": table.rating})
    assert "@" not in str(ak.table(ak.read(table, split="id", subject="id.1", rater="id.2", rating="label")))


def as_lines(write, records):
    return write("\n".join(map(json.dumps, records)), "records.jsonl")


def test_a_list_that_holds_no_ratings_is_not_spread_over_rows(write):
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    path = as_lines(write, [row | {"messages": chat} for row in with_ids(range(60), truths(60)).to_dict("records")])
    assert not any("explode" in options for options in offers(path))


def test_no_offer_pools_the_sentences_of_an_article(write):
    votes = [{"votes": [{"label": int(one)} for one in row]} for row in grades(truths(60))]
    path = as_lines(write, [{"doc": f"d{number}", "sents": votes[2 * number : 2 * number + 2]} for number in range(30)])
    found = offers(path)
    assert found
    for options in found:
        assert "place2" in str([options.get(role) for role in ("subject", "session", "variable", "condition", "rater")])


def test_answers_to_one_prompt_are_not_ratings_of_it():
    table = pd.DataFrame(
        {"prompt": np.repeat(headlines(120), 3), "response": headlines(480)[120:], "score": truths(360)}
    )
    assert offers(table) == []


def test_long_texts_are_the_ratings_where_nothing_else_is():
    table = as_long(with_ids(range(40), truths(40))).assign(rating=headlines(40) * 3)
    table.loc[3, "rating"] += " (sic)"
    assert ak.read(table.rename(columns={"rating": "transcription"})).subject_count == 40


def test_a_row_of_alternating_groups_above_the_header_is_a_title(write):
    rows = [f"s{number},{a},{b},{c},{a}" for number, (a, b, c) in enumerate(grades(truths(30)))]
    path = write("\n".join(["role,expert,novice,expert,novice", "id,A,B,C,D", *rows, ""]))
    assert ak.read(path).raters == tuple("ABCD")


def test_a_part_does_not_take_the_name_of_another_column():
    with pytest.raises(ak.AgreementError, match="already"):
        ak.read(with_ids(DAYS, truths(80)).assign(**{"id.2": 0}), split="id")


def test_a_stop_keeps_its_whole_message_in_another_process():
    with pytest.raises(ak.AgreementError, match="If no offer is right") as error:
        ak.read(with_ids(range(60), truths(60)).assign(gold=truths(60)))
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


@pytest.mark.parametrize("name", ["id", None])
def test_a_session_inside_a_pandas_index_is_asked_about(name):
    table = with_ids(DAYS, np.tile(truths(40), 2))
    indexed = table.set_index("id").rename_axis(name)
    found, expected = (ak.table(ak.read_study(one, **offers(one)[0])).to_frame() for one in (indexed, table))
    assert len(found) > 1
    assert found["estimate"].to_list() == pytest.approx(expected["estimate"].to_list())
    assert ak.read(indexed, **ak.inspect(indexed).readings[1].options).subject_count == 80


def test_variables_inside_the_ids_are_asked_about_though_they_do_not_agree():
    table = with_ids([f"{kind}_{case}" for kind in ("grade", "shape") for case in range(40)], truths(80)).astype(str)
    table.loc[40:, RATERS] = table.loc[40:, RATERS].map(lambda grade: "_abcd"[int(grade)])
    study = ak.read_study(table, **offers(table)[0])
    assert float(ak.kappa(study["shape"])) == pytest.approx(float(ak.kappa(grades(truths(80))[40:])))


def test_three_keys_in_no_known_language_are_not_pooled():
    keys = pd.MultiIndex.from_product(
        [range(101, 131), ["ma", "ti", "ke"], ["ulko", "sisä"]], names=["tapaus", "pv", "osa"]
    )
    table = pd.DataFrame(grades(truths(30).repeat(6)), keys, ["rater1", "rater2", "rater3"]).reset_index()
    assert {factor["name"] for factor in ak.inspect(table).to_dict()["design"]} >= {"tapaus", "pv", "osa"}
    assert offers(table)


def test_a_second_coder_of_a_sample_is_offered_among_many_other_columns():
    generator, (first, second, _) = np.random.default_rng(4), grades(truths(300)).T
    table = pd.DataFrame(generator.integers(1, 5, (300, 6)), columns=["dose", "cage", "toy", "cue", "door", "meal"])
    table = table.assign(
        chosen=first, weight=generator.normal(70, 9, 300), check=np.where(table.index % 4, np.nan, second)
    )
    assert offers(table)[0] == {"raters": ["chosen", "check"]}


def test_a_third_rater_of_a_sample_is_not_offered_with_only_the_closest_of_the_others():
    truth = truths(300)
    table = pd.DataFrame(grades(truth), columns=RATERS).assign(gold=truth)
    table.loc[table.index % 4 > 0, "Cy"] = np.nan
    assert offers(table)[0] == {"raters": RATERS}


@pytest.mark.parametrize("write", [lambda row: ", ".join(map(str, row)), str])
def test_the_scores_in_one_cell_are_offered_as_one_for_each_rater(write, tmp_path):
    scores = (truths(40)[:, None] + np.random.default_rng(5).normal(size=(40, 3))).round(3)
    table = pd.DataFrame({"id": range(40), "genre": ["news", "talk"] * 20, "seen": map(write, scores.tolist())})
    table.to_csv(path := tmp_path / "scores.csv", index=False)
    found = ak.krippendorff_alpha(ak.read(path, **offers(path)[0]), level="interval")
    assert float(found) == pytest.approx(float(ak.krippendorff_alpha(scores, level="interval")))


def test_files_whose_only_id_repeats_are_offered_row_by_row(tmp_path):
    given, paths = grades(truths(60)), [tmp_path / f"{name}.csv" for name in RATERS]
    for path, own in zip(paths, given.T, strict=True):
        pd.DataFrame({"article": [f"paper {row // 3}" for row in range(60)], "grade": own}).to_csv(path, index=False)
    offer = next(one for one in offers(paths) if "join" in one)
    assert float(ak.kappa(ak.read(paths, **offer))) == pytest.approx(float(ak.kappa(given)))


def test_raters_who_share_the_work_are_not_each_paired_with_their_consensus():
    truth, names = truths(600), [f"label_{number}" for number in range(6)]
    table = pd.DataFrame(np.hstack([grades(truth), grades(truth, seed=7)]), columns=names)
    table = table.where((np.arange(600)[:, None] + np.arange(6)) % 6 < 3).assign(label_maj=truth)
    assert offers(table)[0] == {"raters": names}


@pytest.mark.parametrize("subjects", [12, 30, 200])
@pytest.mark.parametrize("name", ["side", "podejscie"])
def test_a_key_that_only_one_subject_needs_is_no_double_entry(name, subjects):
    table = as_long(with_ids(range(subjects), truths(subjects))).assign(**{name: "L"})
    table = pd.concat([table, table[table.id == 4].assign(**{name: "R"})])[["id", name, "rater", "rating"]]
    (both,) = [
        options
        for options in (one.options for one in ak.inspect(table).readings)
        if list(np.ravel(options["subject"])) == ["id", name]
    ]
    assert ak.read(table, **both).rating_count == len(table)
    assert ak.read(table, ignore=name).rating_count == 3 * subjects


@pytest.mark.parametrize("names", [("patient", "round"), ("obiekt", "podejscie")])
@pytest.mark.parametrize("again", [1, 4])
def test_a_second_reading_of_a_few_subjects_is_not_pooled_in_a_wide_table(names, again):
    subjects = [*range(30), *range(again)]
    table = pd.DataFrame(grades(truths(30)[subjects]), columns=["R1", "R2", "R3"]).map("_abcd".__getitem__)
    table = table.assign(**dict(zip(names, (subjects, [1] * 30 + [2] * again), strict=True)))
    assert names[1] in [options.get("session") for options in offers(table)]


def test_sessions_are_not_the_raters_where_one_rater_read_twice():
    first = with_ids(range(80), truths(80))
    table = pd.concat([first.assign(Verfahren="CT"), first[["id", "Ann"]].assign(Verfahren="MR")])
    table.iloc[80::7, 1] = 1
    found = ak.inspect(table)
    assert not found.settled
    assert {"subject": "id", "condition": "Verfahren", "raters": RATERS} in [one.options for one in found.readings]


def test_sessions_are_not_the_ratings_where_the_raters_always_agree():
    given = np.repeat(list("abcabcabc"), 2)
    assert not ak.inspect({"item": np.repeat(range(9), 2), "Durchgang": [1, 2] * 9, "Ann": given, "Bo": given}).settled


def test_a_row_with_gaps_above_one_with_a_tie_is_no_header(write):
    rows = ["image,R1,R2,R3,R4,R5", "S1,,20.5,,,", "S2,40.2,45.7,45.7,39.5,46.1"]
    rows += [f"S{row},{row}.1,{row}.2,{row}.3,{row}.4,{row}.5" for row in range(3, 20)]
    assert ak.read(write("\n".join(rows))).raters == ("R1", "R2", "R3", "R4", "R5")


@pytest.mark.parametrize(("name", "values"), [("comment", ("ok", "again")), ("date", ("2024-01-05", "2024-01-09"))])
def test_a_double_entry_may_have_another_comment_or_date(name, values):
    table = as_long(with_ids(range(40), truths(40))).assign(**{name: values[0]})
    assert ak.read(pd.concat([table, table.iloc[[7]].assign(**{name: values[1]})])).rating_count == 120


def test_a_two_row_header_may_stand_under_a_full_row(write):
    rows = [f"s{number},{a},{b},{c + 10},{c + 10}" for number, (a, b, c) in enumerate(grades(truths(30)))]
    path = write("\n".join(["Study,Knee,Site,Oslo,2024", ",edema,,grade,", "scan,Ann,Bo,Ann,Bo", *rows]))
    assert ak.read_study(path).variables == ("edema", "grade")
