"""Columns that look like raters and are none, and raters who stand where they are easily missed."""

import numpy as np
import pandas as pd
import pytest
from test_hidden_keys import RATERS, grades, offers, truths

import agreekit as ak


def kappas(source, **options):
    study = ak.read_study(source, **options)
    return [float(ak.kappa(study[name])) for name in study.variables]


@pytest.mark.parametrize(("models", "agreeing"), [(30, True), (3, False)])
def test_the_models_that_were_compared_are_no_raters(models, agreeing):
    generator = np.random.default_rng(2)
    pairs = [generator.choice([f"m{one}" for one in range(models)], 2, replace=False) for _ in range(120)]
    verdicts = grades(truths(120)) if agreeing else generator.integers(1, 5, (120, 3))
    table = pd.DataFrame(pairs, columns=["model_a", "model_b"]).join(pd.DataFrame(verdicts, columns=RATERS))
    assert offers(table)[0] == {"raters": RATERS}


def test_named_raters_who_agree_go_ahead_beside_other_columns_that_agree():
    size = 100 + 10 * grades(truths(80, 3), seed=4)
    table = pd.DataFrame(grades(truths(80)), columns=["rater1", "rater2", "rater3"]).assign(a=size[:, 0], bc=size[:, 1])
    assert ak.read(table).raters == ("rater1", "rater2", "rater3")


def test_each_variable_may_have_raters_of_its_own():
    tone, topic = grades(truths(60))[:, :2], grades(truths(60, 2), seed=3)[:, :2]
    table = pd.DataFrame(
        np.hstack([tone, topic]), columns=["Coder1_Tone", "Coder2_Tone", "Coder3_Topic", "Coder4_Topic"]
    )
    assert kappas(table, **offers(table)[0]) == pytest.approx([float(ak.kappa(tone)), float(ak.kappa(topic))])


def test_a_column_that_says_who_did_the_second_coding_names_no_raters():
    given = grades(truths(120))
    table = pd.DataFrame({"subj": np.arange(120) // 4 + 100, "clip": list("wxyz") * 30})
    table = table.assign(look_a=given[:, 0], look_b=given[:, 1], coder=np.take(RATERS, table.subj % 3))
    assert offers(table)[0]["raters"] == ["look_a", "look_b"]


def test_files_that_group_the_raters_are_not_the_raters(tmp_path):
    given, paths = grades(truths(50)), [tmp_path / "people.csv", tmp_path / "machine.csv"]
    long = pd.DataFrame(given, columns=RATERS).rename_axis("art_id").reset_index().melt("art_id", var_name="ann")
    long[long.ann != "Cy"].to_csv(paths[0], index=False)
    long[long.ann == "Cy"].to_csv(paths[1], index=False)
    found = ak.inspect(paths).readings[0].options
    assert kappas(paths, **found) == pytest.approx([float(ak.kappa(given))])


def test_the_columns_of_two_files_are_paired_by_their_labels(tmp_path):
    given, paths = (
        np.take(["", "bad", "fair", "good", "best"], grades(truths(40))),
        [tmp_path / "a.csv", tmp_path / "b.csv"],
    )
    pd.DataFrame({"id": range(40), "mine": given[:, 0]}).to_csv(paths[0], index=False)
    pd.DataFrame({"id": range(40), "topic": list("pqrs") * 10, "llm": given[:, 1]}).to_csv(paths[1], index=False)
    assert kappas(paths, **offers(paths)[0]) == pytest.approx([float(ak.kappa(given[:, :2]))])


def test_a_number_in_the_middle_of_a_header_belongs_to_the_rater():
    names = [f"Nurse {who} {what} {time}" for who in range(1, 8) for what in ("Weight", "Height") for time in (1, 2)]
    study = ak.read_study(
        pd.DataFrame(np.random.default_rng(0).normal(size=(9, 28)), columns=names),
        pattern="{rater}_{variable}_{session}",
    )
    assert study.variables == ("Weight", "Height")


@pytest.mark.parametrize("form", ["{what}_{who}", "{who}_{what}", "{who} {what}"])
@pytest.mark.parametrize("names", [["1", "2", "3"], RATERS, ["coder1", "coder2", "coder3"]])
def test_a_rater_of_one_variable_is_not_dropped_from_a_grid(form, names):
    given = {"tone": grades(truths(60)), "size": 10 + grades(truths(60, 2), seed=3)[:, :2]}
    table = {
        form.format(what=what, who=who): own
        for what, every in given.items()
        for who, own in zip(names, every.T, strict=False)
    }
    expected = pytest.approx([float(ak.kappa(own)) for own in given.values()])
    assert any(kappas(table, **options) == expected for options in offers(table))
    assert kappas(table, pattern=form.format(what="{variable}", who="{rater}")) == expected


def test_a_question_that_was_assigned_at_random_is_no_rating():
    generator = np.random.default_rng(0)
    image, asked = np.arange(1200) // 12, generator.integers(3, size=1200)
    value = 30 * asked + generator.normal(0, 8, 100)[image] + generator.normal(0, 4, 1200)
    table = {"image": image, "rater": np.arange(1200) % 12, "word": np.take(["few", "some", "many"], asked)}
    first = offers(table | {"value": value})[0]
    assert (first["condition"], first["rating"]) == ("word", "value")


def test_a_second_variable_on_which_raters_agree_needs_no_question():
    given = grades(truths(100))
    table = {"item": np.arange(300) // 3, "rater": RATERS * 100, "grade": given.ravel()}
    study = ak.read_study(table | {"refer": np.where(given.ravel() > 2, "yes", "no")})
    assert study.variables == ("grade", "refer")


def test_a_column_that_seems_assigned_at_random_can_stay_a_variable():
    generator = np.random.default_rng(0)
    skipped = generator.random(600) < 0.3
    label = np.where(skipped, 5, grades(truths(200)).ravel())
    table = {"item": np.arange(600) // 3, "rater": RATERS * 200, "label": label, "gone": np.where(skipped, "y", "n")}
    assert ["label", "gone"] in [list(np.ravel(options["rating"])) for options in offers(table)]
    assert ak.read_study(table, rating=["label", "gone"]).variables == ("label", "gone")
