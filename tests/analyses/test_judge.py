"""What cannot pass the judge check, and who is on its panel."""

import json

import numpy as np
import oracle
import pandas as pd
import pytest

import agreekit as ak
from agreekit import simulate

pytestmark = pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")


def codes(result):
    return {notice.code for notice in result.notices}


@pytest.mark.parametrize("skill", [0.0, 0.25, 0.35, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_a_constant_and_a_die_do_not_pass(skill, seed):
    x = simulate.guess_or_know(1500, 4, 3, skill=[0, skill, skill, skill], seed=seed)
    assert not ak.judge(x, judge="rater1").passed
    x[:, 0] = 1
    constant = ak.judge(x, judge="rater1")
    assert not constant.passed
    assert "category-never-given" in codes(constant)
    assert skill > 0.3 or constant.verdict == "the panel agrees too little"


def test_an_interval_below_zero_is_called_worse():
    x = simulate.guess_or_know(20_000, 4, 3, skill=[0.74, 0.8, 0.8, 0.8])
    gap = -ak.judge(x, judge="rater1").difference.estimate
    assert [ak.judge(x, judge="rater1", margin=margin).verdict for margin in (0.1, gap, 0.01)] == [
        "worse, within the margin",
        "worse, perhaps within the margin",
        "worse than the panel",
    ]


def test_an_abstainer_does_not_pass(run, write):
    x = simulate.guess_or_know(400, 4, 2, skill=[1, 0.8, 0.8, 0.8])
    x[80:, 0] = np.nan
    path = write(pd.DataFrame(x, columns=["llm", "h1", "h2", "h3"]).to_csv(index=False, na_rep="N/A"))
    ran = run("judge", path, "--judge", "llm")
    assert "too many unanswered" in ran.out
    assert "80 of 400" in ran.out
    assert "If 'N/A' is an answer and not a gap, the difference" in ran.err
    assert "worse than the panel" in run("judge", path, "--judge", "llm", "--unanswered", "wrong").out
    assert ak.judge(x, judge="rater1", unanswered="ignore").judge == ak.judge(x[:80], judge="rater1").judge
    with pytest.raises(ak.AgreementError, match="ignore, wrong"):
        ak.judge(x, judge="rater1", unanswered="skip")


@pytest.mark.parametrize(("weight", "power"), [("nominal", 0), ("linear", 1), ("quadratic", 2)])
def test_unanswered_as_wrong_equals_its_definition(weight, power):
    x = 10 * simulate.guess_or_know(40, 3, 4)
    x[::3, 1] = np.nan
    distance = np.abs(x[:, 1, None, None] - x[:, [0, 2]]) / 30
    losses = np.where(np.isnan(distance), 1, (distance > 0) * distance**power).mean(axis=2)

    def kappa(w):
        return {"judge": 1 - np.average(losses.diagonal(), weights=w) / np.average(losses, weights=np.outer(w, w))}

    found = ak.judge(x, judge="rater2", weight=weight, unanswered="wrong")
    se = np.linalg.norm(oracle.numerical_influence(kappa, 40)["judge"]) / 40
    assert (found.judge.estimate, found.judge.se) == pytest.approx((kappa(np.ones(40))["judge"], se))
    assert found.panel.estimate == pytest.approx(float(ak.kappa(x[:, [0, 2]], weight=weight)))


@pytest.mark.parametrize(
    "runs",
    [("llm_run1", "llm_run2"), ("gpt4", "gpt4_seed2"), ("llm1", "llm2"), ("Bot", "BotRun2"), ("run1", "run2")],
)
def test_runs_of_a_candidate_are_not_its_panel(runs):
    names = ["h1", "h2", *runs]
    ratings = ak.read(pd.DataFrame(simulate.guess_or_know(60, 4, 2), columns=names), raters=names)
    for candidate in runs:
        assert ak.judge(ratings, judge=candidate).members == ("h1", "h2")
    assert ak.judge(ratings, judge=runs[0], panel=["h1", runs[1]]).members == ("h1", runs[1])


def test_no_advice_lists_the_other_runs(run, write):
    names = ["h1", "h2", "llm_run1", "llm_run2", "llm_run3", "llm_run4"]
    path = write(pd.DataFrame(simulate.guess_or_know(60, 6, 2), columns=names).to_csv(index=False))
    assert "--raters" not in run("judge", path, "--judge", "llm_run1").err
    for option in (("--raters", ",".join(names)), ("--panel", "h1,h2")):
        assert json.loads(run("judge", path, "--judge", "llm_run1", *option, "--json").out)["members"] == ["h1", "h2"]


def test_raters_from_a_candidates_file_are_not_its_panel(tmp_path):
    wide = pd.DataFrame(simulate.guess_or_know(60, 4, 2), columns=["ann", "bo", "hal", "eve"])
    long = wide.reset_index(names="item").melt("item", var_name="rater", value_name="label")
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for split, members in ((long.rater.isin(["ann", "bo"]), {"ann", "bo"}), (long["item"] < 30, {"ann", "bo", "eve"})):
        long[split].to_csv(paths[0], index=False)
        long[~split].to_csv(paths[1], index=False)
        ratings = ak.read(paths, subject="item", rater="rater", rating="label")
        assert set(ak.judge(ratings, judge="hal").members) == members


def test_a_panel_figure_unlike_kappas_is_explained():
    x = simulate.guess_or_know(200, 4, 3)
    assert "panel-differs-from-kappa" not in codes(ak.judge(x, judge="rater1"))
    x[:30, 0] = np.nan
    assert "panel-differs-from-kappa" in codes(ak.judge(x, judge="rater1"))
