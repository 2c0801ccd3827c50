"""The table in full: groups, sessions, labels, the choice of coefficient, benchmarks and thresholds."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import agreekit as ak
from agreekit.results.benchmark_words import in_words

STUDY = pd.read_csv(ak.EXAMPLE_STUDY)
ROLES = {"subject": "simulated_patient_id", "rater": "reader", "session": "session"}


def wide(**more):
    grades = ak.simulate.latent_normal(90, 3, 3, seed=2).astype(int)
    return pd.DataFrame({"id": range(90), **more, **{f"rater{n}": own for n, own in enumerate(grades.T, 1)}})


def test_each_row_is_the_single_call():
    found = ak.table(ak.read_study(ak.EXAMPLE_STUDY, scale={"grade": "ordinal"}), by="site")
    assert len(found.rows) == 3 * 5 * 3
    for row in found.rows:
        part = STUDY if row.group is None else STUDY[STUDY["site"] == row.group]
        ratings = ak.read(part, rating=row.variable, **ROLES)
        if row.comparison != "between raters" and row.coefficient != "within":
            ratings = ratings.within_raters(None if row.comparison == "within raters" else row.comparison[-1])
        is_icc = row.scale == "measurement"
        fit = ak.icc(ratings) if is_icc else ak.kappa(ratings, weight=row.weight, estimator=row.estimator)
        expected = (fit.estimate[row.coefficient], *fit.confint()[row.coefficient])
        assert (row.estimate, row.lower, row.upper) == pytest.approx(expected, abs=1e-5), row


def test_the_test_of_equality_is_that_of_compare():
    table = wide(site=["a", "b", "c"] * 30)
    found = ak.table(table, by="site", weight="linear")
    fits = [ak.kappa(part.filter(like="rater"), weight="linear") for _, part in table.groupby("site")]
    assert found.tests.records()[0]["p_value"] == pytest.approx(ak.compare(fits, paired=False).p_value)
    assert ak.by_group(ak.kappa, table, "site", weight="linear").test.df == 2


def test_groups_of_raters_are_paired_on_their_subjects():
    scores = ak.simulate.latent_normal(50, 4, 2, seed=1)
    subject, rater = np.indices(scores.shape).reshape(2, -1)
    table = {
        "case": subject,
        "reader": rater,
        "experience": np.where(rater < 2, "junior", "senior"),
        "finding": scores.ravel(),
    }
    found = ak.by_group(ak.kappa, table, "experience")
    assert [fit.raters for fit in found.groups.values()] == [2, 2]
    assert found.test.p_value == pytest.approx(ak.compare([ak.kappa(scores[:, :2]), ak.kappa(scores[:, 2:])]).p_value)


def test_several_columns_and_the_order_of_groups():
    found = ak.table(wide(site=["s10", "s2"] * 45, arm=["x"] * 44 + ["y"] * 46), by=["site", "arm"], weight="nominal")
    assert [row.group for row in found.rows] == [None, "s2 / x", "s2 / y", "s10 / x", "s10 / y"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%d %H:%M", None])
def test_dates_by_month_and_week(spelling):
    days = pd.date_range("2024-12-20", periods=90)
    table = wide(read_on=days.strftime(spelling) if spelling else days)
    months = ak.table(table, by="read_on:month", weight="nominal").rows[1:]
    assert [(row.group, row.subjects) for row in months] == [
        ("2024-12", 12),
        ("2025-01", 31),
        ("2025-02", 28),
        ("2025-03", 19),
    ]
    assert ak.table(table, by="read_on:week", weight="nominal").rows[3].group == "2025-W01"


def test_dates_that_could_be_read_two_ways_stop():
    with pytest.raises(ak.AgreementError, match="day or the month"):
        ak.table(wide(read_on=["01/02/2025", "03/04/2025"] * 45), by="read_on:month")


def test_a_group_without_an_estimate_says_why_and_the_others_go_on():
    table = wide(site=["a"] * 80 + ["b"] * 5 + ["c"] * 3 + [None] * 2).astype({"rater2": float, "rater3": float})
    table.loc[80:84, ["rater2", "rater3"]] = np.nan
    table.loc[85:87, ["rater1", "rater2", "rater3"]] = 1
    found = ak.table(table, by="site", weight="nominal")
    overall, a, b, c = found.rows
    assert math.isfinite(overall.estimate + a.estimate)
    assert "two or more raters" in b.problem
    assert "do not vary" in c.problem
    assert "leave out 2 rows" in " ".join(found.notes)


def test_groups_share_one_estimator():
    scores = ak.simulate.latent_normal(200, 4, 2, seed=1)
    scores[100:150, :2] = scores[150:, 2:] = np.nan
    table = pd.DataFrame(scores, columns=["r1", "r2", "r3", "r4"]).assign(site=["a"] * 100 + ["b"] * 100)
    assert [row.estimator for row in ak.table(table, by="site").rows[1:]] == ["fleiss_cuzick"] * 2


def test_a_coefficient_for_each_variable():
    study = ak.read_study(STUDY[STUDY["session"] == 1].drop(columns="session"))
    chosen = {"size_mm": "ICC(C,1)", "grade": "krippendorff", "enhancing": "AC1"}
    rows = ak.table(study, coefficient=chosen, weight={"grade": "ordinal"}).rows
    assert [row.estimate for row in rows] == [
        ak.icc(study["size_mm"]).estimate["ICC(C,1)"],
        float(ak.krippendorff_alpha(study["grade"], level="ordinal")),
        ak.kappa(study["enhancing"]).estimate["Gwet"],
    ]


def test_sets_label_by_label():
    present = np.random.default_rng(0).random((40, 2, 3)) < np.random.default_rng(1).random((40, 1, 3))
    sets = [[frozenset(np.array(["x", "y", "z"])[one].tolist()) for one in row] for row in present]
    table = {
        "id": [f"d{n}" for n in range(40)],
        "half": ["a", "b"] * 20,
        "r1": [a for a, _ in sets],
        "r2": [b for _, b in sets],
    }
    rows = {(row.variable, row.group): row for row in ak.table(table, per_label=True, by="half").rows}
    assert rows["rating", None].weight == "masi"
    assert rows["rating: y", None].estimate == pytest.approx(float(ak.kappa(present[:, :, 1])))
    assert rows["rating: z", "b"].estimate == pytest.approx(float(ak.kappa(present[1::2, :, 2])))


@pytest.mark.parametrize(
    ("benchmark", "ends", "words"),
    [
        ("landis-koch", (0.404, 0.806), "fair to almost perfect"),
        ("Landis-Koch", (-0.01, 0.2), "poor to slight"),
        ("cicchetti", (0.6, 0.74), "good"),
        ("koo-li", (0.49, 0.9), "poor to good"),
    ],
)
def test_benchmarks_word_the_whole_interval(benchmark, ends, words):
    assert in_words(benchmark, *ends) == words


def test_benchmarks_are_off_by_default():
    assert ak.table(wide()).rows[0].benchmark is None
    row = ak.table(wide(), benchmark="koo-li").rows[0]
    assert row.benchmark == in_words("koo-li", row.lower, row.upper)


def test_the_names_that_people_search_for():
    fit = ak.kappa(ak.simulate.latent_normal(40, 2, 2))
    for name in ("Conger (Cohen)", "Fleiss (Scott)", "Brennan-Prediger (PABAK)", "Gwet (AC1)"):
        assert name in fit.summary()
    assert list(fit.to_dict()["coefficients"]) == ["Conger", "Fleiss", "Brennan-Prediger", "Gwet"]


@pytest.mark.parametrize("command", ["kappa", "krippendorff", "cronbach", "icc"])
def test_by_on_the_command_line(run, write, command):
    table = wide(site=["a", "b"] * 45)
    found = json.loads(run(command, write(table.to_csv(index=False)), "--by", "site", "--json").out)
    alone = json.loads(run(command, write(table[::2].drop(columns="site").to_csv(index=False)), "--json").out)
    name = alone["headline"]
    assert found["groups"]["a"]["coefficients"][name] == pytest.approx(alone["coefficients"][name])
    assert 0 < found["test"]["p_value"] < 1


@pytest.mark.parametrize("command", ["kappa", "table"])
def test_fail_under(run, write, command):
    passed, failed = (run(command, ak.EXAMPLE, "--fail-under", least) for least in (0.4, 0.5))
    assert (passed.status, failed.status, failed.out) == (0, 3, passed.out)
    assert run(command, write("id,a,b\ns1,x,x\ns2,x,x\ns3,x,x\n"), "--raters", "a,b", "--fail-under", "-1").status == 3


def test_a_judge_by_group(run, write):
    table = wide(site=["a", "b"] * 45)
    found = json.loads(
        run("judge", write(table.to_csv(index=False)), "--judge", "rater3", "--by", "site", "--json").out
    )
    alone = ak.judge(table[::2].drop(columns="site"), judge="rater3").to_dict()["candidates"][0]
    assert found["rows"][1] == pytest.approx({"group": "a", **alone})


def test_limits_of_different_pairs_are_named_and_not_tested():
    scores = ak.simulate.latent_normal(60, 3, bias=[0, 0, 2])
    scores[:30, 2] = scores[30:, 1] = np.nan
    table = pd.DataFrame(scores, columns=["r1", "r2", "r3"]).assign(site=["a"] * 30 + ["b"] * 30)
    found = ak.by_group(ak.bland_altman, table, "site")
    assert found.test is None
    assert "r1 minus r3" in " ".join(found.notes)


def sites_with_gaps(groups, dropped):
    """Gaps at random, but in the first site the third rater also skips some of the first rater's ones."""
    x = ak.simulate.missing_completely_at_random(ak.simulate.guess_or_know(200 * groups, 3, 2), 0.1)
    x[:200] = ak.simulate.guess_or_know(200, 3, 2)
    x[np.flatnonzero(x[:200, 0] == 1)[:dropped], 2] = np.nan
    x[np.flatnonzero(x[:200, 0] == 2)[:5], 2] = np.nan
    return {f"rater{place + 1}": x[:, place] for place in range(3)} | {"site": np.repeat(np.arange(groups), 200)}


@pytest.mark.parametrize(
    ("groups", "dropped", "estimator"), [(3, 21, "cat_fiml"), (80, 21, "ipw"), (80, 60, "cat_fiml")]
)
def test_among_many_groups_only_a_clear_finding_changes_the_estimator_of_all(groups, dropped, estimator):
    found = ak.by_group(ak.kappa, sites_with_gaps(groups, dropped), "site")
    assert {fit.estimator for fit in found.groups.values()} == {estimator}
    assert ("gaps-follow-ratings" in {notice.code for notice in found.groups["0"].notices}) == (estimator == "ipw")
