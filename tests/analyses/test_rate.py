"""The corrected rate, and what `judge` says of a candidate's own rate."""

import json

import numpy as np
import pandas as pd
import pytest
from classical import FROZEN, SHARED
from statsmodels.stats.proportion import proportion_confint

import agreekit as ak

CASES = FROZEN.parent / "cases" / "judges"


def codes(fit):
    return {notice.code for notice in fit.notices}


@pytest.fixture
def answers():
    """People check half of the model's failures, and a tenth of the rest."""
    rng = np.random.default_rng(0)
    truth = rng.random(600) < 0.6
    model = truth ^ (rng.random(600) < 0.2)
    table = pd.DataFrame({"id": range(600), "system": ["a", "b"] * 300, "llm": model, "people": truth})
    table[["llm", "people"]] = table[["llm", "people"]].map({True: "pass", False: "fail"}.get)
    return table.assign(people=table.people.where(rng.random(600) < np.where(model, 0.1, 0.5)))


def rate(table, **options):
    return ak.corrected_rate(ak.read(table, subject="id", raters=["llm", "people"]), judge="llm", **options)


def by_definition(table):
    groups = table.assign(y=(table.people == "pass").where(table.people.notna())).groupby(table.llm.fillna("")).y
    weights, checked, passed = groups.size() / len(table), groups.count(), groups.sum().astype(float)
    value = weights @ (means := passed / checked)
    between = 1.959964**2 * weights @ (means - value) ** 2 / len(table)
    limits = proportion_confint(passed, checked, method="wilson")
    below, above = (np.sqrt(weights**2 @ (means - one) ** 2 + between) for one in limits)
    return value, value - below, value + above


@pytest.mark.parametrize("has_gaps", [False, True])
def test_the_definition_with_and_without_unanswered_subjects(answers, has_gaps):
    table = answers.assign(llm=answers.llm.where(answers.id % 5 >= has_gaps))
    fit = rate(table)
    assert (fit.estimate["pass"], *fit.confint()["pass"]) == pytest.approx(by_definition(table))
    assert (fit.subjects, "no-answer" in codes(fit)) == (600, has_gaps)
    found = ak.by_group(ak.corrected_rate, ak.read_study(table, raters=["llm", "people"]), "system", judge="llm")
    for system, own in table.groupby("system"):
        assert found.groups[system].estimate["pass"] == pytest.approx(by_definition(own)[0])


@pytest.mark.skipif(not (SHARED / "data/hanna_coherence.csv").exists(), reason="the published ratings are not at hand")
def test_hanna(run):
    row = json.loads(run("rate", SHARED / "data/hanna_coherence.csv", "--judge", "model", "--json").out)["rates"][1]
    found = [row[name] for name in ("estimate", "lower", "upper", "judge")]
    assert found == pytest.approx([0.6678, 0.5890, 0.7349, 0.1809], abs=6e-5)


def test_the_standard_error_is_the_bootstraps(answers):
    fit = rate(answers)
    assert np.ptp(fit.confint(method="bootstrap", resamples=400)["pass"]) == pytest.approx(
        3.92 * fit.se["pass"], rel=0.15
    )


def test_a_difference_between_systems_recovers_its_limits(answers):
    found = ak.by_group(ak.corrected_rate, ak.read_study(answers, raters=["llm", "people"]), "system", judge="llm")
    (a, a_low, _), (b, _, b_high) = (by_definition(own) for _, own in answers.groupby("system"))
    (row,) = found.table("differences").to_dicts()
    assert (row["difference"], row["lower"]) == pytest.approx((a - b, a - b - np.hypot(a - a_low, b_high - b)))


def test_differences_between_systems_take_the_bootstraps_options(answers):
    found = ak.by_group(ak.corrected_rate, ak.read_study(answers, raters=["llm", "people"]), "system", judge="llm")
    options = {"method": "bootstrap", "resamples": 200, "seed": 3}
    (row,) = found.to_frame(table="differences", **options).to_dicts()
    test = ak.compare(found.groups, paired=False, coefficient=row["coefficient"], **options)
    assert (row["lower"], row["upper"]) == (test.lower, test.upper)


def test_the_advised_checks_give_the_width(answers):
    more = dict(rate(answers, width=0.12).table("checks").select("answer", "more_checks").rows())
    table = answers.copy()
    for answer, own in answers.groupby("llm"):
        rows = own.index[own.people.isna()][: more[answer]]
        table.loc[rows, "people"] = np.resize(own.people.dropna().to_numpy(), len(rows))
    assert np.ptp(rate(table).confint()["pass"]) == pytest.approx(0.12, abs=0.005)
    assert "takes more subjects" in rate(answers, width=0.01).summary()
    assert "no more checks" in rate(answers, width=0.5).summary()


def test_a_mean_is_right_when_the_checks_favour_low_scores():
    rng = np.random.default_rng(1)
    model = rng.normal(size=3000)
    people = np.where(rng.random(3000) < np.where(model < -0.5, 0.04, 0.005), 2 + 0.5 * model, np.nan)
    fit = ak.corrected_rate(np.column_stack([model, people]), judge="rater1")
    assert (fit.coefficients, float(fit)) == (("mean",), pytest.approx(2 + 0.5 * model.mean()))
    assert fit.confint()["mean"].upper - float(fit) == pytest.approx(1.96 * 0.5 / 3000**0.5, rel=0.1)


def test_grades_get_a_mean_and_their_shares():
    grades = ak.simulate.latent_normal(400, 3, 4)
    grades[80:, 1:] = np.nan
    fit = ak.corrected_rate(grades, judge="rater1")
    assert fit.coefficients == ("mean", "1", "2", "3", "4")
    assert sum(list(fit.estimate.values())[1:]) == pytest.approx(1)


def test_clusters_widen_the_interval(answers):
    copied = pd.concat([answers.assign(copy=answers.id, id=answers.id + 600 * at) for at in range(4)])
    assert np.ptp(rate(copied, cluster=list(copied["copy"])).confint()["pass"]) == pytest.approx(
        np.ptp(rate(answers).confint()["pass"]), rel=0.08
    )


def test_too_few_checks_an_unchecked_answer_and_other_labels(answers):
    with pytest.raises(ak.AgreementError, match="fewer than two"):
        rate(answers.assign(people=answers.people.where(answers.id == answers.people.first_valid_index())))
    unchecked = rate(answers.assign(people=answers.people.where(answers.llm == "fail")))
    assert ("unchecked-answer" in codes(unchecked), np.ptp(unchecked.confint()["pass"]) > 0.5) == (True, True)
    assert "own-labels" in codes(rate(answers.replace({"llm": {"pass": "ok"}})))


def test_a_checked_sample_in_a_file_of_its_own_is_not_taken_for_misspelled(run, answers, tmp_path):
    for name in ("llm", "people"):
        answers[["id", name]].dropna().rename(columns={name: "label"}).to_csv(tmp_path / f"{name}.csv", index=False)
    found = run("rate", tmp_path / "llm.csv", tmp_path / "people.csv", "--judge", "llm", "--json")
    assert "misspelled" not in found.err
    assert json.loads(found.out)["coefficients"]["pass"]["estimate"] == pytest.approx(by_definition(answers)[0])


def test_a_lenient_judge_passes_with_a_warning_that_names_the_rate(run):
    table = pd.read_csv(CASES / "judge_lenient.csv")
    check = ak.judge(ak.read(table), judge="llm")
    apart = (table.llm == "pass") - (table[["ann", "bo", "cy"]] == "pass").mean(axis=1)
    assert (check.label_use[1].difference, check.label_use[1].upper) == pytest.approx(
        (apart.mean(), apart.mean() + 1.96393 * apart.sem())
    )
    said = run("judge", CASES / "judge_lenient.csv", "--judge", "llm").err
    assert [one in said for one in ("72.3%", "56.8%", "agreekit rate")] == [True] * 3


def test_against_one_person_there_is_a_kappa_to_gate_on(run):
    found = run("judge", CASES / "j_const.csv", "--judge", "judge", "--fail-under", 0.5)
    assert (found.status, "never gives 'fail'" in found.err) == (3, True)
    assert ak.judge(ak.read(CASES / "j_const.csv"), judge="judge").judge.estimate == pytest.approx(0)


def test_a_worker_with_two_slips_is_not_ranked_first():
    ratings = np.column_stack([ak.simulate.guess_or_know(300, 4, 2, skill=[0.9, 0.9, 0.9, 0.1]), np.full(300, np.nan)])
    rows = np.flatnonzero(np.ptp(ratings[:, :4], axis=1) == 0)[:2]
    ratings[rows, 4] = 3 - ratings[rows, 0]
    assert ak.consensus(ratings).raters["rater"][0] == "rater4"


def test_unanswered_subjects_and_groups_count_in_a_file_for_each_rater(run, answers, tmp_path):
    table = answers.assign(llm=answers.llm.where(answers.id % 5 > 0))
    table[["id", "system", "llm"]].rename(columns={"llm": "label"}).to_csv(tmp_path / "llm.csv", index=False)
    table[["id", "people"]].dropna().rename(columns={"people": "label"}).to_csv(tmp_path / "people.csv", index=False)
    rows = json.loads(run("rate", tmp_path, "--judge", "llm", "--by", "system", "--json").out)["rows"]
    expected = [by_definition(own)[0] for own in (table, table[table.system == "a"], table[table.system == "b"])]
    assert [row["estimate"] for row in rows[1::2]] == pytest.approx(expected)
    assert "unanswered-uncounted" in codes(rate(table.dropna(subset=["llm", "people"], how="all")))


def test_a_word_for_not_checked_is_noticed(answers):
    assert "own-labels" in codes(rate(answers.fillna("not checked")))


def test_scores_too_large_to_square_are_refused():
    scores = [float(f"{1 + place}e200") for place in range(30)]
    with pytest.raises(ak.AgreementError) as refused:
        ak.corrected_rate({"rater1": scores, "rater2": scores[::-1]}, judge="rater1")
    assert refused.value.notice.code == "out-of-range"
