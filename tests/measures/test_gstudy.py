"""The generalizability study, against lme4, published values and enumeration."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from classical import FROZEN, SHARED

import agreekit as ak

CASES = [pytest.param(case, id=case["file"]) for case in json.loads((FROZEN / "facets/cases.json").read_text())]
OSCE = FROZEN.parent / "cases" / "designs" / "osce.csv"
ROLES = {"subject": "subject", "rater": "rater", "rating": "rating"}


def read(table, **options):
    roles = {role: name for role, name in (("session", "session"), ("facet", "task")) if name in table}
    return ak.read(table, **ROLES | roles | options)


def codes(fit):
    return {notice.code for notice in fit.notices}


@pytest.fixture
def exam():
    """30 subjects x 4 tasks x 2 raters."""
    rng = np.random.default_rng(0)
    shapes = (30, 1, 1), (1, 4, 1), (30, 4, 1), (1, 4, 2), (30, 4, 2)
    grid = sum(rng.normal(size=shape) for shape in shapes)
    rows = [(*place, grid[place]) for place in np.ndindex(grid.shape)]
    return pd.DataFrame(rows, columns=["subject", "task", "rater", "rating"])


@pytest.mark.parametrize("case", CASES)
def test_lme4(case):
    table = pd.read_csv(FROZEN / "facets" / case["file"])
    if is_repeated := case["file"] == "replicates.csv":
        table["session"] = table.groupby(["subject", "rater"]).cumcount()
    ratings = read(table, replicates=is_repeated)
    variances = {name: max(value, 0) for name, value in case["variances_unconstrained"].items()}
    assert ak.gstudy(ratings).variances == pytest.approx(variances, rel=0.01, abs=0.02)
    for own in case["coefficients"].values():
        fit = ak.gstudy(ratings, levels=dict.fromkeys(ak.gstudy(ratings).levels, 1) | own["levels"], fixed=own["fixed"])
        assert fit.estimate["Phi" if own["absolute"] else "G"] == pytest.approx(own["value_zeroed"], abs=1e-3)


@pytest.mark.skipif(not (SHARED / "data/brennan2001.csv").exists(), reason="the published ratings are not at hand")
def test_brennans_example(run):
    path = SHARED / "data/brennan2001.csv"
    assert "add --facet Task" in run("gstudy", path).err
    found = json.loads(run("gstudy", path, "--facet", "Task", "--json").out)
    assert list(found["variances"].values()) == pytest.approx([0.473, 0.325, 0.647, 0.560, 2.380], abs=6e-4)
    assert [one["estimate"] for one in found["coefficients"].values()] == pytest.approx([0.551, 0.464], abs=6e-4)


def test_examiners_nested_in_stations():
    fit = ak.gstudy(ak.read(OSCE, facet="station", nested={"examiner": "station"}))
    assert (fit.subjects, fit.levels) == (50, {"rater": 2, "station": 8})
    assert fit.estimate == pytest.approx({"G": 0.827, "Phi": 0.806}, abs=6e-4)
    assert "raters-crossed" in codes(ak.gstudy(ak.read(OSCE, facet="station"))) - codes(fit)


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_with_raters_alone_it_is_the_icc(gaps):
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(40, 1)) + rng.normal(size=(40, 4)) + np.arange(4)
    scores[rng.random(scores.shape) < gaps] = np.nan
    fit, icc = ak.gstudy(scores, levels={"rater": 1}), ak.icc(scores)
    assert list(fit.estimate.values()) == pytest.approx([icc.estimate["ICC(C,1)"], float(icc)], abs=1e-5)
    assert fit.se["G"] == pytest.approx(icc.se["ICC(C,1)"], rel=1e-3)
    assert fit.sem == pytest.approx(icc.sem, rel=1e-4)
    for method in (None, "published"):
        general = icc.confint(method=method, generalize=True)["ICC(A,1)"]
        assert list(fit.confint(method=method)["Phi"]) == pytest.approx(np.maximum(general, 0), abs=0.002)


def test_one_rater_over_tasks_is_cronbachs_alpha(exam):
    one = exam[exam.rater == 0]
    fit = ak.gstudy(read(one))
    assert "one-level" in codes(fit)
    assert float(fit) == pytest.approx(float(ak.cronbach_alpha(one.rating.to_numpy().reshape(30, 4))), abs=1e-5)


def test_layout_and_order_do_not_matter(exam):
    wide = exam.assign(column=[f"r{rater}_t{task}" for rater, task in zip(exam.rater, exam.task, strict=True)])
    wide = wide.pivot(index="subject", columns="column", values="rating").reset_index()
    expected = ak.gstudy(read(exam))
    for ratings in (
        read(exam.sample(frac=1, random_state=0)),
        ak.read(wide, subject="subject", pattern="{rater}_{facet}"),
    ):
        fit = ak.gstudy(ratings)
        assert fit.estimate == pytest.approx(expected.estimate, abs=1e-6)
        assert fit.se == pytest.approx(expected.se, rel=1e-4)


def test_standard_errors_match_the_jackknife(exam):
    fit = ak.gstudy(ratings := read(exam))
    left = [float(ak.gstudy(read(exam[exam.subject != one]))) for one in range(30)]
    assert fit.se["G"] == pytest.approx(np.std(left) * 29**0.5, rel=0.2)
    assert ak.gstudy(ratings).confint(method="jackknife")["G"].lower < float(fit)


def test_the_smallest_designs_are_those_of_an_enumeration(exam):
    fit = ak.gstudy(read(exam), target=0.8)

    def reaches(name, raters, tasks):
        shares = {
            term: variance
            / raters ** ("rater" in term or term == "residual")
            / tasks ** ("task" in term or term == "residual")
            for term, variance in fit.variances.items()
            if name == "Phi" or "subject" in term or term == "residual"
        }
        return shares["subject"] >= 0.8 * sum(shares.values())

    smallest = {
        (name, raters, tasks)
        for name, raters, tasks in product(("G", "Phi"), range(1, 101), range(1, 101))
        if reaches(name, raters, tasks)
        and not any(min(fewer) and reaches(name, *fewer) for fewer in ((raters - 1, tasks), (raters, tasks - 1)))
    }
    assert {row[:3] for row in fit.table("target").rows()} == smallest != set()
    for raters, tasks, _, *figures in fit.table("decisions").rows()[::7]:
        own = ak.gstudy(read(exam), levels={"Rater": raters, "TASK": tasks})
        assert figures == pytest.approx([*own.estimate.values(), own.sem])


def test_a_target_out_of_reach_is_explained(exam):
    assert "Phi stays below 0.999 with up to 100 of each facet" in ak.gstudy(read(exam), target=0.999).summary()


def test_raters_who_differ_between_subjects_make_phi_the_one_to_report():
    fit = ak.gstudy(read(pd.read_csv(FROZEN / "facets/crowd.csv")))
    assert (fit.levels, "levels-differ" in codes(fit)) == ({"rater": 4}, True)


def test_a_design_that_is_not_connected_is_explained(exam):
    assert "not-connected" in codes(ak.gstudy(read(exam.assign(rater=exam.rater + 2 * (exam.subject % 2)))))


def test_raters_of_their_own_for_each_subject_need_no_names(exam):
    own = ak.gstudy(read(exam.assign(rater=np.arange(len(exam)))))
    unnamed = ak.gstudy(read(exam.drop(columns="rater"), rater=None))
    assert list(own.variances) == ["subject", "task", "subject:task", "residual"]
    assert own.estimate == pytest.approx(unnamed.estimate, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": {"station": 2}}, "called 'station'"),
        ({"levels": {"task": 0}}, "whole number"),
        ({"fixed": ["task", "rater"]}, "every facet fixed"),
        ({"target": 80}, "between 0 and 1"),
    ],
)
def test_bad_options(exam, options, message):
    with pytest.raises(ak.AgreementError, match=message):
        ak.gstudy(read(exam), **options)


def test_designs_that_cannot_be_analysed(exam):
    with pytest.raises(ak.AgreementError, match="just one level of 'task'"):
        ak.gstudy(read(exam[exam.task == exam.subject % 4]))
    many = exam.assign(first=exam.task % 2, second=exam.task // 2, third=exam.subject % 2)
    with pytest.raises(ak.LimitError, match="4 facets; the limit is 3"):
        ak.gstudy(read(many.drop(columns="task"), facet=["first", "second", "third"]))


def test_the_icc_points_to_it_and_the_table_takes_it(exam, tmp_path):
    ratings = read(exam)
    assert "has-facets" in codes(ak.icc(ratings))
    (row,) = ak.report(ratings, path := tmp_path / "a.html", coefficient="Phi").rows
    assert (row.subjects, row.lower) == (30, ak.gstudy(ratings).confint()["Phi"].lower)
    assert "intervals hold for other subjects and other raters like these" in path.read_text("utf-8")


@pytest.mark.parametrize("rater", ["in turns", "one for each task", "not named"])
def test_one_score_for_each_task_gives_cronbachs_alpha(exam, rater):
    one = exam[exam.rater == 0]
    turns = (one.subject + one.task) % 4 if rater == "in turns" else one.task
    ratings = read(one.drop(columns="rater"), rater=None) if rater == "not named" else read(one.assign(rater=turns))
    fit = ak.gstudy(ratings, target=0.8)
    assert float(fit) == pytest.approx(float(ak.cronbach_alpha(one.rating.to_numpy().reshape(30, 4))), abs=0.02)
    if rater != "not named":
        assert set(fit.table("target")["levels rater"]) == {1}
        with pytest.raises(ak.AgreementError, match="just one level of 'rater'"):
            ak.gstudy(ratings, levels={"rater": 2})


def test_groups_with_other_designs_are_labelled_and_not_compared(exam):
    table = exam.assign(site=exam.subject % 2).query("site == 0 or task < 2")
    study = ak.read_study(table, **ROLES, facet="task")
    found = ak.by_group(ak.gstudy, study, "site")
    assert (found.test, "unlike-designs" in codes(found)) == (None, True)
    assert [own[-6:] for own in found.table()["mean_over"][2::2]] == ["4 task", "2 task"]
    assert ak.by_group(ak.gstudy, study, "site", levels={"task": 2}).test.df == 1


def test_a_plan_counts_subjects_and_makes_no_promise_for_phi(exam):
    assert ak.plan(read(exam), coefficient="G", width=0.2).basis == "a pilot of 30 subjects, 240 ratings"
    with pytest.raises(ak.AgreementError, match="numbers of raters and tasks"):
        ak.plan(read(exam), coefficient="Phi", width=0.2)


def test_where_only_the_one_way_icc_exists_the_error_is_its_own():
    fit = ak.icc(ak.read(OSCE, facet="station", nested={"examiner": "station"}))
    assert fit.sem == pytest.approx(pd.read_csv(OSCE).groupby(["candidate", "station"]).score.var().mean() ** 0.5)
