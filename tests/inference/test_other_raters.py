"""Intervals that hold for other raters."""

import math

import numpy as np
import pytest
from scipy import stats

import agreekit as ak
from agreekit._util import limits
from agreekit.estimators import ipw


def graded(raters=6, gaps=0.25, categories=4, subjects=150):
    ratings = ak.simulate.latent_normal(subjects, raters, categories, bias=np.linspace(0, 1, raters), seed=4)
    return ak.simulate.missing_completely_at_random(ratings, gaps, seed=5)


def by_refitting(analysis, ratings):
    fits = [analysis(np.delete(ratings, rater, axis=1)).estimate for rater in range(ratings.shape[1])]
    return {name: np.var([fit[name] for fit in fits]) * (len(fits) - 1) for name in fits[0]}


@pytest.mark.parametrize(
    ("analysis", "options", "design"),
    [
        (ak.kappa, {"estimator": "ipw"}, {}),
        (ak.kappa, {"estimator": "ipw", "weight": "linear"}, {"gaps": 0}),
        (ak.kappa, {"estimator": "ipw", "weight": "quadratic"}, {"categories": None}),
        (ak.kappa, {"estimator": "ipw", "g": 3}, {}),
        (ak.kappa, {"estimator": "pairwise"}, {}),
        (ak.kappa, {"estimator": "fleiss_cuzick"}, {"raters": 30, "gaps": 0.9}),
        (ak.kappa, {"estimator": "fleiss_cuzick", "weight": "linear"}, {"categories": None}),
        (ak.kappa, {"estimator": "fleiss_cuzick", "weight": "quadratic"}, {"categories": None, "gaps": 0.6}),
        (ak.krippendorff_alpha, {}, {"raters": 30, "gaps": 0.9}),
        (ak.krippendorff_alpha, {"level": "interval"}, {"categories": None, "gaps": 0.6}),
        (ak.cronbach_alpha, {}, {}),
    ],
)
def test_the_raters_variance_is_that_of_leaving_each_out(analysis, options, design):
    ratings = graded(**design)
    expected = by_refitting(lambda some: analysis(some, **options), ratings)
    spread = analysis(ratings, **options)._evidence.rater_spread
    assert {name: spread.variance(name) for name in spread.moves} == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("weight", ["nominal", "linear"])
def test_a_large_panel_on_a_long_scale_is_not_compared_pair_by_pair(weight, monkeypatch):
    ratings = graded(raters=90, gaps=0.1, categories=80, subjects=30)
    options = {"estimator": "fleiss_cuzick", "weight": weight, "categories": np.unique(ratings[~np.isnan(ratings)])}
    expected = by_refitting(lambda some: ak.kappa(some, **options), ratings)
    fit = ak.kappa(ratings, **options)
    monkeypatch.setattr(limits, "STEPS", 100_000)
    assert {name: fit._evidence.rater_spread.variance(name) for name in fit.coefficients} == pytest.approx(
        expected, rel=1e-8
    )


def test_the_wald_interval_adds_the_two_variances_and_uses_t():
    ratings = graded(gaps=0)
    fit = ak.kappa(ratings)
    margin = stats.t.ppf(0.975, 5) * math.sqrt(fit.se["Conger"] ** 2 + by_refitting(ak.kappa, ratings)["Conger"])
    found = fit.confint(method="wald", generalize=True)["Conger"]
    assert found == pytest.approx((float(fit) - margin, float(fit) + margin))


def test_a_few_busy_raters_cost_degrees_of_freedom():
    ratings = ak.simulate.missing_completely_at_random(graded(40, 0, subjects=500), [0.1] * 3 + [0.98] * 37)
    assert 2 < ak.kappa(ratings)._evidence.rater_spread.df < 8


def test_every_printed_interval_says_what_it_holds_for():
    few, crowd = ak.kappa(graded()), ak.kappa(graded(30, 0.9))
    assert "for other subjects with these raters" in few.summary()
    assert "other raters" not in few.summary()
    assert "other raters like these" in few.summary(generalize=True)
    shown = crowd.to_dict()["coefficients"]["Fleiss"]
    assert (shown["general_lower"], shown["general_upper"]) == crowd.confint(generalize=True)["Fleiss"]
    assert shown["general_lower"] < shown["lower"] < shown["upper"] < shown["general_upper"]


@pytest.mark.parametrize("ratings", [graded(2), ak.Ratings.from_wide(graded()).to_counts()])
def test_it_needs_three_named_raters(ratings):
    with pytest.raises(ak.AgreementError, match="three or more raters"):
        ak.kappa(ratings).confint(generalize=True)


def test_the_command(run):
    assert "other raters like these" in run("kappa", ak.EXAMPLE, "--generalize").out
    assert "holds only for these raters" in run("kappa", ak.EXAMPLE, "--generalize", "--interval", "jackknife").err


@pytest.mark.parametrize("estimator", ["ipw", "fleiss_cuzick"])
@pytest.mark.parametrize("seed", range(6))
def test_rounding_error_is_no_kappa_without_the_only_rater_who_varies(estimator, seed):
    generator = np.random.default_rng(seed)
    ratings = np.full((40 + seed, 4), 4.1)
    ratings[:, -1] = generator.integers(1, 8, len(ratings)) + generator.random(len(ratings)) * (seed % 2)
    options = {"estimator": estimator, "weight": "quadratic"}
    fit = ak.kappa(ratings, **options)
    assert np.isnan(fit.confint(generalize=True)[fit.headline]).all()
    assert np.isnan(ak.krippendorff_alpha(ratings, level="interval").confint(generalize=True)["alpha"]).all()
    changes = dict(ak.diagnose(ratings, **options).raters.select("rater", "change_without").rows())
    assert [name for name, change in changes.items() if math.isnan(change)] == ["rater4"]


@pytest.mark.parametrize("weight", ["nominal", "linear", "quadratic"])
def test_a_large_complete_panel_is_not_visited_pair_by_pair(weight, monkeypatch):
    ratings = graded(gaps=0)
    expected = by_refitting(lambda some: ak.kappa(some, weight=weight), ratings)
    monkeypatch.setattr(ipw, "_MANY_RATERS", 0)
    monkeypatch.setattr(limits, "RATER_SETS", 1)
    spread = ak.kappa(ratings, weight=weight)._evidence.rater_spread
    assert {name: spread.variance(name) for name in spread.moves} == pytest.approx(expected, rel=1e-8)
