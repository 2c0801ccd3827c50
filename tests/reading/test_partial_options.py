"""One true option, given alone, does not hide the rest of a table's structure."""

import numpy as np
import pandas as pd
import pytest

import agreekit as ak

RATERS = ["Ann", "Bo", "Cy"]
WORDS = np.array(["no", "maybe", "yes"])
GRIDS = {
    "edema": WORDS[ak.simulate.guess_or_know(40, 3, 3, skill=0.85, seed=1).astype(int) - 1],
    "shape": WORDS[ak.simulate.guess_or_know(40, 3, 3, skill=0.55, seed=2).astype(int) - 1],
}
LONG = pd.DataFrame(
    [
        (f"s{item:02}", RATERS[rater], question, label)
        for question, grid in GRIDS.items()
        for (item, rater), label in np.ndenumerate(grid)
    ],
    columns=["item", "rater", "question", "label"],
)
EDEMA = LONG[LONG["question"] == "edema"].drop(columns="question")


def fleiss(ratings):
    return pytest.approx(ak.kappa(ratings).estimate["Fleiss"])


def by_variable(table, **options):
    study = ak.read_study(table, **options)
    return {name: ak.kappa(study[name]).estimate["Fleiss"] for name in study}


def truth(raters=slice(None)):
    return {name: fleiss(grid[:, raters]) for name, grid in GRIDS.items()}


def offers(table, **options):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read_study(table, **options)
    return [dict(remedy.options) for remedy in caught.value.notice.remedies]


@pytest.mark.parametrize("raters", [["1", "2"], [1, 2]])
def test_numbers_name_the_raters_of_a_long_table(raters):
    table = EDEMA.assign(rater=EDEMA["rater"].map(RATERS.index) + 1, site="A")
    assert by_variable(table, raters=raters) == {"label": fleiss(GRIDS["edema"][:, :2])}


def test_a_number_that_no_rater_has_picks_no_key():
    with pytest.raises(ak.AgreementError, match="There is no rater '1'"):
        ak.read(EDEMA.assign(rater=EDEMA["rater"].map(RATERS.index) + 2), raters=["1", "2"])


def test_a_glob_names_the_raters_of_a_long_table():
    table = EDEMA.assign(rater="annotator" + EDEMA["rater"])
    table.columns = ["item", "annotator_id", "annotator_label"]
    assert by_variable(table, raters="annotator*") == {"annotator_label": fleiss(GRIDS["edema"])}


def test_numbers_still_pick_the_columns_of_a_wide_table():
    table = pd.DataFrame(GRIDS["edema"], columns=RATERS)
    assert ak.read(table, raters=["2", "3"]).raters == ("Bo", "Cy")


def test_globs_do_not_pool_the_variables_of_a_grid():
    table = pd.DataFrame({f"{name}_r{at + 1}": grid[:, at] for name, grid in GRIDS.items() for at in range(3)})
    for globs in (["*r1", "*r2"], ["*_r1", "*_r2"]):
        assert by_variable(table, **offers(table, raters=globs)[0]) == truth(slice(2))
    assert by_variable(table, raters="edema*") == {"rating": fleiss(GRIDS["edema"])}


@pytest.mark.parametrize("options", [{}, {"rating": "label"}, {"subject": "item", "rating": "label"}])
def test_unnamed_raters_keep_their_questions(options):
    assert by_variable(LONG.drop(columns="rater"), **options) == truth()


def test_leaving_out_the_raters_keeps_questions_and_sessions():
    options = {"subject": "item", "rating": "label"}
    assert by_variable(LONG, **options) == truth()
    twice = LONG.assign(question=(LONG["question"] == "edema") + 1).rename(columns={"question": "session"})
    assert "40 subjects in 2 sessions" in ak.read(twice, **options).describe()


def test_a_round_that_numbers_the_raters_is_no_session():
    table = EDEMA.assign(rater=EDEMA["rater"].map(RATERS.index)).rename(columns={"rater": "round"})
    assert by_variable(table, subject="item", rating="label") == {"label": fleiss(GRIDS["edema"])}


def test_unlike_questions_under_another_name_stop():
    table = LONG.assign(label=LONG["question"] + LONG["label"]).drop(columns="rater").rename(columns={"question": "zq"})
    options = {"subject": "item", "rating": "label"}
    assert by_variable(table, **options, **offers(table, **options)[0]) == truth()


@pytest.mark.parametrize("options", [{}, {"subject": "item"}, {"subject": "item", "rating": "label"}])
def test_unnamed_raters_keep_their_frequencies(options):
    table = EDEMA.groupby(["item", "label"]).size().reset_index(name="count")
    assert by_variable(table, **options) == {"label": fleiss(GRIDS["edema"])}


def test_a_count_that_describes_the_subject_is_no_frequency():
    is_rated = (EDEMA["rater"] == "Ann") | ((EDEMA["rater"] == "Bo") & (EDEMA["item"] < "s08"))
    table = EDEMA[is_rated].drop(columns="rater")
    counted = table.assign(count=table["item"].str[1:].astype(int) + 5)
    options = {"subject": "item", "rating": "label"}
    assert by_variable(counted, **options) == by_variable(table, **options)


def test_questions_and_sessions_together():
    table = pd.concat([LONG.assign(session=1), LONG.assign(session=2)], ignore_index=True)
    study = ak.read_study(table)
    assert study.variables == ("edema", "shape")
    assert "40 subjects in 2 sessions, 3 raters" in study["shape"].describe()


def test_dropping_repeats_is_not_offered_where_it_would_drop_a_question():
    with pytest.raises(ak.AgreementError, match="different questions or sessions") as caught:
        ak.read(LONG, ignore="question")
    assert all(remedy.options.get("duplicates", ...) is ... for remedy in caught.value.notice.remedies)


COUNTS = pd.crosstab([LONG["item"], LONG["question"]], LONG["label"]).reset_index().rename_axis(None, axis=1)


@pytest.mark.parametrize("options", [{}, {"variable": "question"}])
def test_counts_of_several_questions(options):
    assert by_variable(COUNTS, **options, **offers(COUNTS, **options)[0]) == truth()


def test_counts_with_frequencies():
    table = COUNTS[COUNTS["question"] == "edema"][list(WORDS)].value_counts().reset_index(name="frequency")
    expected = {"rating": fleiss(GRIDS["edema"])}
    assert by_variable(table, **offers(table)[0]) == expected
    assert by_variable(table, frequency="frequency") == expected


def test_counts_without_one_category_are_no_raters():
    table = COUNTS[COUNTS["question"] == "shape"].drop(columns="question")
    assert offers(table, ignore="maybe")[0] == {"counts": True}


def turned(table, key):
    return table.pivot(index=["rater", key], columns="item", values="label").reset_index().rename_axis(None, axis=1)


@pytest.mark.parametrize("options", [{}, {"subjects": "s*"}, {"rater": "rater"}])
def test_raters_in_rows_keep_their_questions(options):
    table = turned(LONG, "question")
    assert by_variable(table, raters_in_rows=True, **options) == truth()
    assert by_variable(table.iloc[:, ::-1], raters_in_rows=True, **options) == truth()


@pytest.mark.parametrize("options", [{}, {"raters_in_rows": True}])
def test_a_rejected_rater_in_a_row(options):
    table = turned(EDEMA.assign(status=np.where(EDEMA["rater"] == "Cy", "rejected", "approved")), "status")
    found = ak.inspect(table, **options)
    options |= {} if found.settled else found.readings[0].options
    assert by_variable(table, **options) == {"rating": fleiss(GRIDS["edema"][:, :2])}


def test_rejected_subjects_get_a_warning():
    table = pd.DataFrame(GRIDS["edema"], columns=RATERS).assign(status=["rejected"] * 10 + ["approved"] * 30)
    leave, keep = next(one.remedies for one in ak.read(table, raters=RATERS).notices if one.code == "unfinished-rows")
    assert by_variable(table, raters=RATERS, **leave.options) == {"rating": fleiss(GRIDS["edema"][10:])}
    assert by_variable(table, raters=RATERS, **keep.options) == {"rating": fleiss(GRIDS["edema"])}


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("question", GRIDS)
def test_each_question_has_its_own_gold_labels(question, is_wide):
    gold = {(f"s{item:02}", name): grid[item, 0] for name, grid in GRIDS.items() for item in range(20)}
    table = LONG
    if is_wide:
        table = (
            LONG.pivot(index=["item", "question"], columns="rater", values="label").add_prefix("rater ").reset_index()
        )
    table = table.assign(gold=[gold.get(key) for key in zip(table["item"], table["question"], strict=True)])
    found = ak.consensus(ak.read_study(table, only=question, ignore="gold"), gold="gold")
    assert found.labels["label"].to_list()[:20] == GRIDS[question][:20, 0].tolist()


def test_numbers_that_fit_columns_and_raters_stop():
    table = LONG.pivot(index=["item", "rater"], columns="question", values="label").reset_index()
    table = table.assign(rater=table["rater"].map(RATERS.index) + 2).rename_axis(None, axis=1)
    by_name, by_column, *_ = offers(table, raters=["3", "4"])
    assert by_variable(table, raters=["3", "4"], **by_name) == truth(slice(1, 3))
    assert by_column["raters"] == ["edema", "shape"]
    assert ak.Ratings.from_wide(table, raters=[2, 3]).raters == ("edema", "shape")


def test_a_glob_picks_the_runs_of_one_model():
    runs = {
        f"{model}_run{at + 1}": GRIDS[name][:, at]
        for model, name in (("gpt", "edema"), ("llama", "shape"))
        for at in range(3)
    }
    assert ak.read(pd.DataFrame(runs), raters="gpt*").raters == ("gpt_run1", "gpt_run2", "gpt_run3")


FOUR = pd.concat([EDEMA, LONG[(LONG["question"] == "shape") & (LONG["rater"] == "Ann")].assign(rater="Di")])
FOUR = FOUR.drop(columns="question").assign(session=lambda table: 1 + (table["rater"] > "C"))


def test_a_session_that_only_says_when_a_rater_worked():
    expected = fleiss(np.column_stack([GRIDS["edema"], GRIDS["shape"][:, 0]]))
    options = {"subject": "item", "rating": "label"}
    assert by_variable(FOUR, **options) == {"label": expected}
    # Without the raters' names, nothing shows that nobody rated in both sessions.
    unnamed = FOUR.drop(columns="rater")
    assert {"ignore": ["session"]} in [reading.options for reading in ak.inspect(unnamed, **options).readings]
    assert by_variable(unnamed, ignore="session", **options) == {"label": expected}


def test_such_a_session_beside_raters_in_rows():
    found = by_variable(turned(FOUR, "session"), raters_in_rows=True, rater="rater", subjects="s??")
    assert found == {"rating": fleiss(np.column_stack([GRIDS["edema"], GRIDS["shape"][:, 0]]))}


@pytest.mark.parametrize("name", ["finding", "label_name"])
def test_a_column_that_follows_from_the_label_is_no_question(name):
    table = EDEMA.drop(columns="rater").assign(**{name: EDEMA["label"].str.upper() + "!"})
    assert by_variable(table, subject="item", rating="label") == {"label": fleiss(GRIDS["edema"])}


def test_questions_under_another_name():
    table, options = LONG.rename(columns={"question": "task"}), {"subject": "item", "rating": "label"}
    for own in (table, table.drop(columns="rater")):
        assert by_variable(own, **options, **offers(own, **options)[0]) == truth()


def test_raters_in_rows_under_another_header():
    table = turned(LONG, "question").rename(columns={"rater": "name"})
    assert by_variable(table, raters_in_rows=True, subjects="s*") == truth()


@pytest.mark.parametrize("name", ["count", "freq"])
def test_frequencies_of_counts_are_offered(name):
    table = COUNTS[COUNTS["question"] == "edema"][list(WORDS)].value_counts().reset_index(name=name)
    assert offers(table)[0] == {"counts": True, "frequency": name}
    assert offers(table, counts=True)[0] == {"frequency": name}


@pytest.mark.parametrize("shape", ["long", "grid", "unnamed long"])
def test_a_misspelled_rater_is_not_called_a_column(shape):
    grid = {f"{name}_{rater}": own[:, at] for name, own in GRIDS.items() for at, rater in enumerate(RATERS)}
    table = {"long": EDEMA, "grid": grid, "unnamed long": EDEMA.set_axis(["aa", "bb", "cc"], axis=1)}[shape]
    with pytest.raises(ak.AgreementError, match=r"There is no rater 'Anne'.*'Ann'"):
        ak.read_study(table, raters=["Anne", "Bo"]).single()


@pytest.mark.parametrize("name", ["question", "zq"])
def test_groups_that_tell_the_rows_apart_are_never_pooled(name):
    grouped = ak.by_group(ak.kappa, LONG.rename(columns={"question": name}), name)
    assert grouped.overall is None
    assert {group: fit.estimate["Fleiss"] for group, fit in grouped.groups.items()} == truth()
