"""Limits of agreement, Lin's concordance and Kendall's W."""

import json

import numpy as np
import pandas as pd
import pytest
from classical import cases, close_to, ratings_of
from scipy import stats

import agreekit as ak

SCORES = 50 + 10 * ak.simulate.latent_normal(30, 3, correlation=0.9, bias=[0, 0.3, 0], seed=1)


def in_sessions(cube):
    """From scores laid out subjects x raters x sessions."""
    subject, rater, session = np.indices(cube.shape).reshape(3, -1)
    table = pd.DataFrame({"s": subject, "r": rater, "t": session, "y": cube.ravel()}).dropna()
    return ak.read(table, subject="s", rater="r", session="t", rating="y")


@pytest.mark.parametrize("case", cases("bland_altman"))
def test_limits(case):
    fit, expected = ak.bland_altman(ratings_of(case)), case["expected"]
    if case["options"]["ci"] == "exact":
        for name in ("lower_limit", "upper_limit"):
            assert fit.confint()[name] == close_to(case, expected[f"{name}_ci"])
    else:
        names = ("bias", "lower_limit", "upper_limit")
        found = (*(fit.estimate[name] for name in names), fit.pairs["sd"][0], *fit.confint()["bias"])
        assert found == close_to(case, [*(expected[name] for name in (*names, "sd")), *expected["bias_ci"]])


@pytest.mark.parametrize("case", cases("lin_ccc"))
def test_concordance(case):
    fit = ak.bland_altman(ratings_of(case))
    assert (fit.estimate["CCC"], *fit.confint()["CCC"]) == close_to(case, list(case["expected"].values()))


@pytest.mark.parametrize("case", cases("kendall_w"))
def test_kendall(case):
    fit = ak.kendall_w(ratings_of(case))
    assert (float(fit), fit.chi_square, fit.df, fit.p_value) == close_to(case, list(case["expected"].values()))


@pytest.mark.parametrize(
    "fit",
    [
        ak.kendall_w(SCORES.round(-1)),
        ak.bland_altman(SCORES[:, :2]),
        ak.bland_altman(SCORES[:, :2], log=True),
        ak.bland_altman(in_sessions(SCORES.reshape(15, 2, 3))),
    ],
)
def test_influence_is_the_derivative_in_a_subjects_weight(fit):
    evidence = fit._evidence
    (store,) = evidence.sample.stores
    step = 1e-4 * (np.arange(store.rows) == 4) - 1e-4 / store.rows
    above, below = (evidence.refit((store.reweighted(store.frequency + sign * step),)) for sign in (1, -1))
    slopes = [store.subjects * (above[name].statistic.value - below[name].statistic.value) / 2e-4 for name in above]
    assert evidence.influence[:, 4] == pytest.approx(slopes, abs=1e-6)


def test_each_pair_of_several_is_that_pair_alone():
    gaps = ak.simulate.missing_completely_at_random(SCORES, 0.15)
    several, alone = ak.bland_altman(gaps), ak.bland_altman(gaps[:, 1:])
    for name in alone.coefficients:
        assert several.confint()[f"{name}: rater2 - rater3"] == pytest.approx(alone.confint()[name])


def test_ratios_are_differences_of_logarithms():
    ratios, logs = ak.bland_altman(SCORES[:, :2], log=True), ak.bland_altman(np.log(SCORES[:, :2]))
    for name in ("bias", "lower_limit", "upper_limit"):
        assert ratios.confint()[name] == pytest.approx(np.exp(logs.confint()[name]))
    with pytest.raises(ak.AgreementError, match="positive"):
        ak.bland_altman(SCORES - 50, log=True)


def test_replicates_of_a_constant_true_value():
    cube = SCORES[:, :2, None] + np.random.default_rng(0).normal(0, 3, (30, 2, 3))
    cube[:12, 0, 2] = np.nan
    means, repeats = np.nanmean(cube, axis=2), np.isfinite(cube).sum(axis=2)
    within = np.nansum((cube - means[:, :, None]) ** 2, axis=(0, 2)) / (repeats - 1).sum(axis=0)
    variance = np.diff(means).var(ddof=1) + within @ (1 - np.mean(1 / repeats, axis=0))
    fit = ak.bland_altman(in_sessions(cube), true_value="constant")
    assert fit.estimate["upper_limit"] == pytest.approx(-np.diff(means).mean() + 1.96 * np.sqrt(variance))


def test_replicates_of_a_varying_true_value():
    rng = np.random.default_rng(0)
    cube = SCORES[:, :2, None] + rng.normal(0, 3, (30, 2, 3)) + rng.normal(0, 20, (30, 1, 3))
    apart = cube[:, 0] - cube[:, 1]
    within, between = apart.var(axis=1, ddof=1).mean(), 3 * apart.mean(axis=1).var(ddof=1)
    fit = ak.bland_altman(in_sessions(cube))
    assert fit.pairs["sd"][0] == pytest.approx(np.sqrt((between - within) / 3 + within))
    lower, upper = fit.confint()["upper_limit"]
    assert lower < fit.estimate["upper_limit"] < upper


def test_the_large_sample_limits_join_the_exact_ones(monkeypatch):
    scores = ak.simulate.latent_normal(5000, 2)
    exact = ak.bland_altman(scores).confint()["lower_limit"]
    monkeypatch.setattr("agreekit.estimators.differences._LARGE", 0)
    assert ak.bland_altman(scores).confint()["lower_limit"] == pytest.approx(exact, abs=5e-4)


def test_proportional_bias():
    scores = SCORES[:, :2] * [1, 1.6]
    fit = ak.bland_altman(scores)
    assert fit.pairs["slope"][0] == pytest.approx(stats.linregress(scores.mean(axis=1), -np.diff(scores)[:, 0]).slope)
    assert [notice.code for notice in fit.notices] == ["proportional-bias"]
    assert not ak.bland_altman(scores, log=True).notices


def test_the_unit_does_not_matter():
    plain, scaled = ak.bland_altman(SCORES[:, :2]), ak.bland_altman(SCORES[:, :2] * 1e-12)
    assert scaled.confint()["CCC"] == pytest.approx(plain.confint()["CCC"])
    assert np.multiply(scaled.confint()["lower_limit"], 1e12) == pytest.approx(plain.confint()["lower_limit"])


def test_equal_raters():
    fit = ak.bland_altman(SCORES[:, [0, 0]])
    assert list(fit.confint().values()) == [(0, 0), (0, 0), (0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("analysis", "data", "cause"),
    [
        (ak.bland_altman, SCORES[:2, :2], "three or more subjects"),
        (ak.bland_altman, ak.Ratings.from_wide(SCORES).to_counts(), "who gave"),
        (ak.kendall_w, ak.simulate.missing_completely_at_random(SCORES), "every rater to rate every subject"),
        (ak.kendall_w, [["a", "b"], ["c", "a"]], "needs numbers"),
    ],
)
def test_clear_errors(analysis, data, cause):
    with pytest.raises(ak.AgreementError, match=cause):
        analysis(data)


def test_the_commands(run, write):
    file = write(pd.DataFrame(SCORES[:, :2], columns=["r1", "r2"]).to_csv(index=False))
    for command, analysis in {"bland-altman": ak.bland_altman, "kendall": ak.kendall_w}.items():
        found = json.loads(run(command, file, "--json").out)
        assert found["coefficients"][found["headline"]]["estimate"] == pytest.approx(float(analysis(SCORES[:, :2])))


def test_w_is_not_tested_against_a_value_that_random_rankings_exceed():
    fit = ak.kendall_w(np.random.default_rng(0).normal(size=(60, 4)))
    with pytest.raises(ak.AgreementError, match=r"value=0\.25"):
        ak.compare(fit, value=0)
    assert ak.compare(fit, value=0.25, alternative="greater").p_value > 0.05


def test_measuring_the_high_values_again_is_warned_of():
    rng = np.random.default_rng(0)
    scores, skipped = rng.normal(size=(600, 1)) + 0.6 * rng.normal(size=(600, 2)), rng.random(600) > 0.2
    at_random = scores.copy()
    at_random[skipped, 1] = scores[skipped & (scores[:, 0] < 1), 1] = np.nan
    with pytest.warns(ak.AgreementWarning) as caught:
        ak.bland_altman(scores)
    assert any("regression to the mean" in str(one.message) for one in caught)
    assert "gaps-follow-ratings" not in [notice.code for notice in ak.bland_altman(at_random).notices]


def test_ratios_and_w_have_no_negative_limits():
    assert ak.bland_altman(SCORES[:, :2], log=True).confint(alternative="less")["bias"].lower == 0
    assert ak.kendall_w({"a": [3, 2, 1], "b": [2, 1, 3], "c": [1, 3, 2.5]}).confint(0.999)["W"].lower >= 0


def test_limits_that_mean_different_things_are_not_compared():
    frame = pd.DataFrame(SCORES[:, :2], columns=["old", "new"])
    fit, turned = ak.bland_altman(frame), frame[["new", "old"]]
    with pytest.raises(ak.AgreementError, match="ratios"):
        ak.compare([fit, ak.bland_altman(frame, log=True)])
    with pytest.raises(ak.AgreementError, match="opposite orders"):
        ak.compare([fit, ak.bland_altman(turned)])
    assert ak.compare([fit, ak.bland_altman(ak.read(turned, raters=["old", "new"]))]).difference == 0


def test_tests_of_the_bias_do_not_depend_on_the_unit():
    def p_values(unit):
        fits = [ak.bland_altman(part * unit) for part in (SCORES[:15, :2], SCORES[15:, :2])]
        return ak.compare(fits, paired=False).p_value, ak.compare(fits[0], value=-unit, method="wald").p_value

    assert p_values(1e-14) == pytest.approx(p_values(1))
